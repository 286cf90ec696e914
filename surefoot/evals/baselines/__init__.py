"""Our reimplementations of other methods. Each module has `async def solve(episode)`."""
