"""Serve a converted local model in batches, for long benchmarks on a CPU with AMX or VNNI.

    pip install torch transformers gguf
    python benchmarks/batch_server.py ~/.cache/surefoot/models/*SmolLM2-1.7B*/model.gguf
    surefoot eval ... --model local --base-url http://127.0.0.1:8089/v1 --workers 24

It widens the file's 4-bit weights to 8 bits and multiplies in integers, as llama.cpp does, so the
model is the same up to rounding. It is no use for timing one question: a lone reply is slower.
"""

import argparse
import json
import os
import threading
from collections import deque
from dataclasses import dataclass, field
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import torch
from torch.nn import functional
from transformers import AutoTokenizer

STEP_TOKENS = 256
CHATS_PER_WORKER = 24
BLOCK_TOKENS = 48  # memory grows by this much, and is attended to whole, since a slice is slower
CACHED_TOKENS = 40_000  # about 200 kB each
SUPERSEDED = 0.7  # a finished chat is forgotten once a later one holds this much of it
GUESS_TOKENS = 8
TOP_K, TOP_P, MIN_P = 40, 0.95, 0.05  # llama.cpp's defaults
# Weights and inputs are both rotated by this Hadamard matrix, a block at a time. Their products
# stay the same, and the few huge inputs are spread so thin that 8 bits hold them.
SPREAD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 6) / 8


@dataclass(eq=False)
class Chat:
    tokens: list[int]
    cap: int
    temperature: float
    logprobs: list[float] = field(default_factory=list)
    memory: torch.Tensor | None = None  # layer, key or value, head, position, width
    read: int = 0  # tokens that are in memory
    done: threading.Event = field(default_factory=threading.Event)


class Linear:
    def __init__(self, weight):
        rotated = _spread(weight)
        self.scales = rotated.abs().amax(1) / 127
        integers = rotated.div_(self.scales[:, None]).round_().to(torch.int8)
        self.weight = torch.ops.onednn.qlinear_prepack(integers, [STEP_TOKENS, weight.shape[1]])
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x):
        integers, scales = x
        weight = self.weight, self.scales, self.zeros, None
        output = 1.0, 0, torch.bfloat16, "none", [], ""
        return torch.ops.onednn.qlinear_pointwise(integers, 1.0, 128, *weight, *output).mul_(scales)


def _spread(x):
    return (x.reshape(-1, len(SPREAD)) @ SPREAD.to(x.dtype)).view(x.shape)


def _bytes(x):
    """Each token's values as unsigned bytes around 128, and its scale."""
    rotated = _spread(x)
    scales = (rotated.abs().amax(1, keepdim=True) / 126).clamp_(min=1e-12)
    return rotated.float().div_(scales).add_(128.5).to(torch.uint8), scales


class Llama:
    def __init__(self, path):
        file = gguf.GGUFReader(path)
        tensors = {tensor.name: tensor for tensor in file.tensors}

        def setting(name):
            return file.fields[f"llama.{name}"].contents()

        def floats(name):
            tensor = tensors[f"{name}.weight"]
            return torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))

        def packed(*names):
            return Linear(torch.cat([floats(name) for name in names]))

        self.heads, self.width = setting("attention.head_count"), setting("attention.key_length")
        assert self.heads == setting("attention.head_count_kv"), "Grouped heads are unsupported."
        self.epsilon = setting("attention.layer_norm_rms_epsilon")
        self.end = file.fields["tokenizer.ggml.eos_token_id"].contents()
        speeds = setting("rope.freq_base") ** -(torch.arange(0, self.width, 2) / self.width)
        angles = torch.outer(torch.arange(setting("context_length")), speeds)
        self.turns = torch.polar(torch.ones_like(angles), angles)
        self.embedding, self.head = floats("token_embd"), packed("token_embd")
        self.last_norm = floats("output_norm")
        self.layers = [
            {
                "attn_norm": floats(f"blk.{n}.attn_norm"),
                "ffn_norm": floats(f"blk.{n}.ffn_norm"),
                "qkv": packed(*(f"blk.{n}.attn_{part}" for part in "qkv")),
                "out": packed(f"blk.{n}.attn_output"),
                **{part: packed(f"blk.{n}.ffn_{part}") for part in ("gate", "up", "down")},
            }
            for n in range(setting("block_count"))
        ]

    def make_room(self, chat, known):
        """Give the chat memory for all its tokens, holding the `read` that `known` starts with."""
        length = ((len(chat.tokens) + GUESS_TOKENS) // BLOCK_TOKENS + 1) * BLOCK_TOKENS
        shape = len(self.layers), 2, self.heads, length, self.width
        chat.memory = torch.empty(shape, dtype=torch.bfloat16)
        chat.memory[..., chat.read :, :] = 0
        if chat.read:
            chat.memory[..., : chat.read, :] = known[..., : chat.read, :]

    def advance(self, chats, inputs, wanted):
        """Read each chat's `inputs`, and return the logits after the last `wanted` of them."""
        counts = [len(tokens) for tokens in inputs]
        spans = [slice(c.read, c.read + count) for c, count in zip(chats, counts, strict=True)]
        x = self.embedding[[token for tokens in inputs for token in tokens]]
        turns = torch.cat([self.turns[span] for span in spans])[:, None, None]
        masks = [_causal_mask(s, c.memory.shape[-2]) for c, s in zip(chats, spans, strict=True)]
        for n, layer in enumerate(self.layers):
            qkv = layer["qkv"](self._norm(x, layer["attn_norm"]))
            qkv = qkv.view(len(x), 3, self.heads, self.width)
            pairs = torch.view_as_complex(qkv[:, :2].float().unflatten(-1, (-1, 2)))
            qkv[:, :2] = torch.view_as_real(pairs.mul_(turns)).flatten(-2)
            parts = zip(chats, qkv.split(counts), spans, masks, strict=True)
            attended = torch.cat([_attend(chat.memory[n], *rest) for chat, *rest in parts])
            x += layer["out"](_bytes(attended))
            normed = self._norm(x, layer["ffn_norm"])
            gated = functional.silu(layer["gate"](normed), inplace=True).mul_(layer["up"](normed))
            x += layer["down"](_bytes(gated))
        last = torch.cat([own[-n:] for own, n in zip(x.split(counts), wanted, strict=True)])
        return self.head(self._norm(last, self.last_norm)).float().split(wanted)

    def _norm(self, x, weight):
        return _bytes(functional.rms_norm(x, weight.shape, weight, self.epsilon).bfloat16())


def _causal_mask(span, length):
    hidden = torch.full((span.stop - span.start, length), -torch.inf, dtype=torch.bfloat16)
    return hidden.triu(span.start + 1)


def _attend(memory, qkv, span, mask):
    memory[:, :, span] = qkv[:, 1:].permute(1, 2, 0, 3)
    keys, values = memory
    queries = qkv[:, 0].transpose(0, 1).contiguous().mul_(qkv.shape[-1] ** -0.5)
    attended = (queries @ keys.mT).add_(mask).softmax(-1) @ values
    return attended.transpose(0, 1).flatten(1)


def sample(best, temperature):
    """An index into `best`, the highest log probabilities in falling order."""
    if not temperature:
        return 0
    chances = best.softmax(0)
    kept = (chances.cumsum(0) - chances < TOP_P) & (chances >= MIN_P * chances[0])
    return int((best[kept] / temperature).softmax(0).multinomial(1))


def guess(tokens):
    """What followed when the chat last ended like this. A longer match earns a longer guess."""
    text = "".join(map(chr, tokens))
    for length in (GUESS_TOKENS, 4, 3, 2):
        if (start := text.rfind(text[-length:], 0, -1)) >= 0:
            return tokens[start + length : start + 2 * length]
    return []


def _shared_length(first, second):
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class Scheduler:
    """Workers take turns at the queue, and start each chat from the longest prefix in memory."""

    def __init__(self, model):
        self.model = model
        self.waiting, self.running, self.finished = deque(), [], deque()
        self.changed = threading.Condition()
        self.next_tokens = {}  # by text, so that samples share the work until they differ

    def complete(self, chat):
        while known := self.next_tokens.get(hash(tuple(chat.tokens))):
            if self._write(chat, known):
                return
        with self.changed:
            self.waiting.append(chat)
            self.changed.notify_all()
        chat.done.wait()

    @torch.inference_mode()
    def work(self):
        torch.set_num_threads(1)
        mine = []
        while True:
            with self.changed:
                self._admit(mine)
                if not mine:
                    self.changed.wait(0.1)
                    continue
            self._step(mine)
            mine = [chat for chat in mine if not chat.done.is_set()]

    def _step(self, chats):
        """A guess is read along with the text, and holds for as long as the samples match it."""
        inputs, guesses, room = [], [], STEP_TOKENS
        for chat in chats:
            unread = chat.tokens[chat.read :][: max(1, room)]
            is_writing = chat.read + len(unread) == len(chat.tokens)
            guesses.append(guess(chat.tokens) if is_writing else [])
            inputs.append(unread + guesses[-1])
            room -= len(unread)
        logits = self.model.advance(chats, inputs, [len(each) + 1 for each in guesses])
        for chat, tokens, guessed, rows in zip(chats, inputs, guesses, logits, strict=True):
            chat.read += len(tokens) - len(guessed)
            if chat.read < len(chat.tokens):
                continue
            for row, expected in zip(rows, [*guessed, None], strict=True):
                likeliest = row.log_softmax(0).topk(TOP_K)
                self.next_tokens[hash(tuple(chat.tokens))] = likeliest
                if self._write(chat, likeliest):
                    self._finish(chat)
                if chat.done.is_set() or chat.tokens[-1] != expected:
                    break
                chat.read += 1
            if len(chat.tokens) + GUESS_TOKENS > chat.memory.shape[-2] and not chat.done.is_set():
                with self.changed:  # another worker may be copying from it
                    self.model.make_room(chat, chat.memory)

    def _admit(self, mine):
        for chat in list(self.waiting):
            unread = sum(len(other.tokens) - other.read for other in mine)
            if unread >= STEP_TOKENS or len(mine) == CHATS_PER_WORKER:
                return
            shared = {
                other: _shared_length(other.tokens, chat.tokens[:-1])
                for other in (*self.finished, *self.running)
            }
            donor = max(shared, key=lambda other: min(shared[other], other.read), default=None)
            ready = min(shared[donor], donor.read) if donor else 0
            if max(shared.values(), default=0) > ready + 32:
                continue  # Another chat is about to read much of this one.
            chat.read = ready
            self.model.make_room(chat, donor and donor.memory)
            self.waiting.remove(chat)
            self.running.append(chat)
            mine.append(chat)

    def _write(self, chat, likeliest):
        """Add one token, and say whether it was the last."""
        chosen = sample(likeliest.values, chat.temperature)
        chat.tokens.append(int(likeliest.indices[chosen]))
        chat.logprobs.append(float(likeliest.values[chosen]))
        return chat.tokens[-1] == self.model.end or len(chat.logprobs) == chat.cap

    def _finish(self, chat):
        with self.changed:
            self.running.remove(chat)
            for other in list(self.finished):
                if _shared_length(other.tokens, chat.tokens) >= SUPERSEDED * other.read:
                    self.finished.remove(other)
            self.finished.append(chat)
            while sum(other.read for other in self.finished) > CACHED_TOKENS:
                self.finished.popleft()
        chat.done.set()


def completion(request, scheduler, tokenizer):
    prompt = tokenizer.apply_chat_template(
        request["messages"], add_generation_prompt=True, return_dict=False
    )
    cap = request.get("max_completion_tokens") or request["max_tokens"]
    if len(prompt) + cap > len(scheduler.model.turns):
        return 400, {"error": {"message": "The request exceeds the context length."}}
    scheduler.complete(chat := Chat(list(prompt), cap, request.get("temperature", 0)))
    written = chat.tokens[len(prompt) :]
    texts = [tokenizer.decode([token], skip_special_tokens=True) for token in written]
    scored = [{"token": t, "logprob": p} for t, p in zip(texts, chat.logprobs, strict=True)]
    content = tokenizer.decode(written, skip_special_tokens=True)
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content},
        "finish_reason": "stop" if written[-1] == scheduler.model.end else "length",
        "logprobs": {"content": scored} if request.get("logprobs") else None,
    }
    usage = {
        "prompt_tokens": len(prompt),
        "completion_tokens": len(written),
        "total_tokens": len(chat.tokens),
    }
    return 200, {"model": request["model"], "choices": [choice], "usage": usage}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gguf")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--port", type=int, default=8089)
    args = parser.parse_args()
    torch.set_num_threads(1)
    scheduler = Scheduler(Llama(args.gguf))
    tokenizer = AutoTokenizer.from_pretrained(args.tokenizer)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = completion(request, scheduler, tokenizer)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    for _ in range(os.cpu_count()):
        threading.Thread(target=scheduler.work, daemon=True).start()
    ThreadingHTTPServer.request_queue_size = 256
    ThreadingHTTPServer(("127.0.0.1", args.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
