"""Turn a source into a GGUF file on disk, downloading and converting at most once."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from huggingface_hub import hf_hub_download, list_repo_files
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from platformdirs import user_cache_dir

from surefoot.errors import CredentialsError, SurefootError, UsageError
from surefoot.model.local.checkpoint import DESCRIPTION_FILES, read_checkpoint
from surefoot.model.local.convert import convert
from surefoot.model.local.source import HubSource, Source, choose_gguf

# Raise this when the converter's output changes, so that stale files are not reused.
FORMAT_VERSION = 1


def gguf_for(source: Source) -> Path:
    """Return the GGUF file to load: the first shard, if the model is split."""
    try:
        if isinstance(source, HubSource):
            return _cached(source.repo, repr(source), partial(_fetch, source))
        if source.is_file():
            return source
        if shards := choose_gguf(file.name for file in source.iterdir()):
            return source / shards[0]
        return _cached(source.name, _fingerprint(source), partial(_convert_into, source))
    except SurefootError:
        raise
    except GatedRepoError as error:
        raise CredentialsError(
            f"{_name(source)} is gated: accept its terms on Hugging Face and set HF_TOKEN."
        ) from error
    except RepositoryNotFoundError as error:
        raise UsageError(
            f"No model at {_name(source)!r}, on disk or on Hugging Face. "
            "If the repository is private, set HF_TOKEN."
        ) from error
    except Exception as error:  # The network, the disk and the file parsers share no base class.
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        raise SurefootError(f"Could not prepare the model {_name(source)}: {reason}") from error


def _cached(name: str, identity: str, fill: Callable[[Path], None]) -> Path:
    """Fill a cache folder once. It gets its final name only when it is complete."""
    root = Path(os.environ.get("SUREFOOT_CACHE_DIR") or user_cache_dir("surefoot")).expanduser()
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    folder = root / "models" / f"{name.replace('/', '--')}-{digest}-v{FORMAT_VERSION}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another process to prepare {name}", file=sys.stderr)
            held = lock.acquire()
        with held:
            if not folder.exists():
                unfinished = Path(f"{folder}.partial")
                unfinished.mkdir(exist_ok=True)
                fill(unfinished)
                unfinished.rename(folder)
    if first_shard := min(folder.rglob("*.gguf"), default=None):
        return first_shard
    raise SurefootError(f"The cached model is missing from {folder}: delete that folder and retry.")


def _fetch(source: HubSource, destination: Path) -> None:
    # One file at a time: snapshot_download's worker threads would outlive a Ctrl-C.
    files = list_repo_files(source.repo)
    print(f"Fetching {source.repo} (first use only)", file=sys.stderr)
    if shards := choose_gguf(files, source.wanted):
        for shard in shards:
            hf_hub_download(source.repo, shard, local_dir=destination)
        return
    tensors = [f for f in files if f.startswith("model") and f.endswith(".safetensors")]
    if not tensors or "config.json" not in files:
        raise UsageError(f"{source.repo} holds neither a GGUF file nor a safetensors model.")
    descriptions = [hf_hub_download(source.repo, f) for f in DESCRIPTION_FILES if f in files]
    snapshot = Path(descriptions[0]).parent
    read_checkpoint(snapshot)  # Refuse an unsupported model before downloading gigabytes of it.
    for file in tensors:
        hf_hub_download(source.repo, file, revision=snapshot.name)
    _convert_into(snapshot, destination)


def _convert_into(folder: Path, destination: Path) -> None:
    convert(folder, destination / "model.gguf")


def _fingerprint(folder: Path) -> str:
    """Changes when a file in the folder does, so a retrained model is converted again."""
    stats = {file: file.stat() for file in sorted(folder.iterdir()) if file.is_file()}
    return repr([(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()])


def _name(source: Source) -> str:
    return source.repo if isinstance(source, HubSource) else str(source)
