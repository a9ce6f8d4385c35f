"""The real latency survey on each family's default space, at 32 pixels: python -m benchmarks.latency [FAMILY...]"""

import sys
import tempfile
import time
from pathlib import Path

from mocnn.api.latency import LatencySettings
from mocnn.api.space import Space
from mocnn.store import DirectoryStore
from mocnn.tasks.latency import SurveyLatency
from mocnn_trainer.tasks.latency import survey_latency
from tests.support.tasks import context_for


def main() -> None:
    print("| family | ms | predictor | by FLOPs alone | seconds |\n" + "|---" * 5 + "|")
    for family in sys.argv[1:] or ("densenet", "resnet", "mobilenet"):
        task = SurveyLatency(
            space=Space(family=family),
            image_size=32,
            classes=10,
            threads=1,
            networks=LatencySettings().networks,
            most_flops=10**12,
        )
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            result = survey_latency(task, context_for(task, DirectoryStore(Path(scratch))))
        fit, timings = result.quality, [each.milliseconds for each in result.timed]
        ours, by_flops = (f"{each.median_error:.1%}, {each.rank_correlation:.3f}" for each in (fit, fit.flops_only))
        span, seconds = f"{min(timings):.2f} to {max(timings):.1f}", time.monotonic() - began
        print(f"| {family} | {span} | {ours} | {by_flops} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
