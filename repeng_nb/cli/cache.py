from collections import Counter

import click


@click.command()
@click.option(
    "--free",
    "names",
    multiple=True,
    metavar="NAME",
    help="Delete what is listed under NAME: a model, `downloads` or `leftovers`; or `all`.",
)
def cache(names: tuple[str, ...]) -> None:
    """Show what is stored in the cache, or free it. Studies and models' weights are never touched."""
    from tqdm import tqdm

    from repeng_nb.cli.cache_contents import contents, free
    from repeng_nb.errors import unknown
    from repeng_nb.paths import cache_root

    root = cache_root()
    stored = contents(root)
    known = ["all", *dict.fromkeys(["downloads", "leftovers", *(file.owner for file in stored)])]
    for name in names:
        if name not in known:
            raise unknown("name in the cache", name, known)
    if names:
        freed = [file for file in stored if file.owner in names or "all" in names]
        free(root, freed)
        click.echo(f"Freed {tqdm.format_sizeof(sum(file.size for file in freed), 'B')}.")
    sizes: Counter[tuple[str, str]] = Counter()
    for file in contents(root):
        sizes[file.owner, file.kind] += file.size
    click.echo(f"{root} holds {tqdm.format_sizeof(sizes.total(), 'B') if sizes else 'nothing of ours'}.")
    for (owner, kind), size in sorted(sizes.items()):
        click.echo(f"{tqdm.format_sizeof(size, 'B'):>8}  {owner}  {kind}")
