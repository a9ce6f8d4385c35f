"""mocnn site-key and site"""

import json
import os
import shlex
import signal
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError, MocnnError
from mocnn.api.trainer import Trainer
from mocnn.cli.console import say
from mocnn.cli.layout_options import with_layout
from mocnn.cli.target import Place, with_place
from mocnn.local.site import take_part
from mocnn.local.source import resolve_code
from mocnn.tasks.site import Participate

_FRACTION = click.FloatRange(0, 0.5, min_open=True)


@click.command()
@click.argument("federation")
@click.argument("site")
@click.option("--endpoint", help="The storage's URL as the site reaches it, if it differs.")
@click.option("--days", default=90, type=click.IntRange(1, 365), show_default=True, help="When the key expires.")
@click.option("--policy", is_flag=True, help="Make no key, and print the policy to give one, for S3 other than MinIO.")
@with_place
def site_key(federation: str, site: str, endpoint: str | None, days: int, policy: bool, place: Place) -> None:
    """Print the settings, with a new key, that an external SITE needs for `mocnn site`."""
    from mocnn.store.site_keys import create_site_key, site_policy

    with place.connect() as (cluster, namespace, store):
        resource = cluster.get_resource("FederatedTraining", namespace, federation)
        if not resource:
            raise InputError("SearchNotFound", f"There is no FederatedTraining {federation} in namespace {namespace}.")
        if not any(each["name"] == site and each["external"] for each in resource["spec"].get("sites", ())):
            raise InputError("NoSuchSite", f"{federation} has no site {site} with `external: true`.")
        uid, endpoint = resource["metadata"]["uid"], endpoint or cluster.storage(namespace).endpoint
        key = replace(store.settings, access_key="", secret_key="", session_token="")
        if policy:
            say(json.dumps(site_policy(store, uid, site), indent=2))
            say("Make a key with that policy, and add it below as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        else:
            key = create_site_key(store, uid, site, days)
    if ".svc" in endpoint:
        say(f"{endpoint} is known only inside the cluster. Expose it, and change AWS_ENDPOINT_URL or use --endpoint.")
    for name, value in (replace(key, endpoint=endpoint).as_environment() | {"MOCNN_SITE": f"{uid}/{site}"}).items():
        click.echo(f"export {name}={shlex.quote(value)}")


@click.command()
@click.argument("data", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--validation-fraction", default=0.2, type=_FRACTION, show_default=True)
@click.option("--test-fraction", default=0.1, type=_FRACTION, show_default=True)
@click.option("--model", metavar="FILE.py:FUNCTION", help="For a custom model: your own copy of its code.")
@click.option("--cpu", is_flag=True, help="Leave any GPU idle.")
@with_layout
def site(
    data: Path, validation_fraction: float, test_fraction: float, model: str | None, cpu: bool, layout: dict[str, Any]
) -> None:
    """Take part in a federation with DATA, a folder, zip or tar that never leaves this machine.

    The environment must hold what `mocnn site-key` printed.
    """
    uid, _, name = os.environ.get("MOCNN_SITE", "").strip().partition("/")
    if not name:
        raise InputError("NoSuchSite", "MOCNN_SITE is not set. Load the file that `mocnn site-key` wrote.")
    dataset = DatasetSpec(
        source=str(data), validation_fraction=validation_fraction, test_fraction=test_fraction, **layout
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = resolve_code(model, "--model", Path()) if model else None
        take_part(
            uid, Participate(site=name, dataset=dataset, external=True, model=code), Trainer(gpus=int(not cpu)), say
        )
    except KeyboardInterrupt:
        raise MocnnError("Interrupted", "Interrupted. The same command rejoins.") from None
    say("The run is over.")
