"""The rules of ALFWorld and WebShop, and walkthroughs of made-up tasks in each."""

from surefoot.evals.environments.base import Guide, Turn

_ROOM = (
    "You are in the middle of a room. Looking quickly around you, you see {}.\n\n"
    "Your task is to: {}."
)
_KITCHEN = "a cabinet 2, a cabinet 1, a diningtable 1, a fridge 1, a shelf 1, and a sinkbasin 1"
_LOUNGE = "a armchair 1, a coffeetable 1, a dresser 1, a sidetable 1, and a sofa 1"

ALFWORLD = Guide(
    "You are in a house, and can carry one object at a time. Go to the places where the object is "
    "likeliest to be, and open those that are closed. Take only the object that the task names. A "
    "sinkbasin cleans, a microwave heats, a fridge cools, and a desklamp is used while you hold "
    "the object.",
    (
        (
            Turn(
                _ROOM.format(_KITCHEN, "put a cool cup in shelf"),
                "First I need a cup. It may be on the diningtable.",
                "go to diningtable 1",
                0.7,
            ),
            Turn(
                "On the diningtable 1, you see a fork 1, and a lettuce 2.",
                "No cup here. It may be in a cabinet.",
                "go to cabinet 2",
                0.7,
            ),
            Turn("The cabinet 2 is closed.", "I must look inside.", "open cabinet 2"),
            Turn(
                "You open the cabinet 2. In it, you see a pot 1, and a cup 3.",
                "Here is a cup.",
                "take cup 3 from cabinet 2",
            ),
            Turn(
                "You pick up the cup 3 from the cabinet 2.",
                "Next I must cool it.",
                "go to fridge 1",
            ),
            Turn("The fridge 1 is closed.", "I can cool it here.", "cool cup 3 with fridge 1"),
            Turn(
                "You cool the cup 3 using the fridge 1.", "It goes on the shelf.", "go to shelf 1"
            ),
            Turn(
                "On the shelf 1, you see nothing.", "This is the place.", "put cup 3 in/on shelf 1"
            ),
        ),
        (
            Turn(
                _ROOM.format(_LOUNGE, "put a watch in dresser"),
                "First I need a watch. It may be on the sidetable.",
                "go to sidetable 1",
                0.7,
            ),
            Turn(
                "On the sidetable 1, you see a book 1, and a pen 2.",
                "No watch here. It may be on the coffeetable.",
                "go to coffeetable 1",
                0.7,
            ),
            Turn(
                "On the coffeetable 1, you see a vase 1, and a watch 2.",
                "Here is a watch.",
                "take watch 2 from coffeetable 1",
            ),
            Turn(
                "You pick up the watch 2 from the coffeetable 1.",
                "It goes on the dresser.",
                "go to dresser 1",
            ),
            Turn(
                "On the dresser 1, you see a box 1.",
                "This is the place.",
                "put watch 2 in/on dresser 1",
            ),
        ),
    ),
)

_ORDER = "Buy this in the web shop. Find me {}, and price lower than {:.2f} dollars."
_RESULTS = "Page 1 of 50 results.\n{}\n{}"
_CUPS, _BOOTS = "Porcelain Tea Cups, Set of 4 $22.00", "Ridge Waterproof Hiking Boots $64.50"

WEBSHOP = Guide(
    "Search, open the product that fits best, choose each option that the task names, and buy it.",
    (
        (
            Turn(
                _ORDER.format("dishwasher safe tea cups", 30),
                "First I must find tea cups.",
                "search[dishwasher safe tea cups]",
            ),
            Turn(
                _RESULTS.format(f"[b05t9h3cpe] {_CUPS}", "[b06n4d8vya] Steel Tea Kettle $27.90"),
                "The first is tea cups, though it may not be dishwasher safe.",
                "click[b05t9h3cpe]",
                0.8,
            ),
            Turn(
                f"{_CUPS}\n[buy now]",
                "There is no option to choose, so I can buy it now.",
                "click[buy now]",
            ),
        ),
        (
            Turn(
                _ORDER.format("waterproof hiking boots with color: brown, and size: 9", 80),
                "Hiking boots come first, and their options later.",
                "search[waterproof hiking boots]",
            ),
            Turn(
                _RESULTS.format(
                    "[b07k2m4qzt] Canvas Summer Sandals $19.00", f"[b08x5r1lwd] {_BOOTS}"
                ),
                "The second is waterproof hiking boots, within the price.",
                "click[b08x5r1lwd]",
            ),
            Turn(
                f"{_BOOTS}\ncolor: black | brown\nsize: 8 | 9 | 10\n[buy now]",
                "The task asks for color: brown.",
                "click[brown]",
            ),
            Turn(
                "Chosen for b08x5r1lwd: color: brown.\n[buy now]",
                "The task asks for size: 9.",
                "click[9]",
            ),
            Turn(
                "Chosen for b08x5r1lwd: color: brown, size: 9.\n[buy now]",
                "Every option is chosen, so I can buy it now.",
                "click[buy now]",
            ),
        ),
    ),
)
