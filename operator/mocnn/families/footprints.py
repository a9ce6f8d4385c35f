"""Predicts what a network's files will take on a device, from the work that it does."""

from collections.abc import Mapping

from mocnn.documents.footprint import Footprint, Shipped
from mocnn.documents.latency import LatencySurvey
from mocnn.families.outline import Cost
from mocnn.families.workload import FLOAT_ONLY, PEAK

Work = Mapping[str, int]

# These were read off exported files, and rounded up so that a file stays within its estimate.
_FILE_BYTES = 7000
_FLOAT_BYTES = {"convolutions": 1200, "passes": 1200}
_INT8_BYTES = {"convolutions": 400, "passes": 800, "channels": 10}


def predict_shipped(cost: Cost, classes: list[str], work: Work, timed: LatencySurvey | None) -> Shipped:
    fixed = _FILE_BYTES + sum(len(name.encode("unicode_escape")) + 4 for name in classes)
    quantises = not work.get(FLOAT_ONLY)
    float_prices, int8_prices = (timed.prices, timed.int8_prices) if timed else (None, None)
    if int8_prices and not quantises:  # its int8 file computes in float
        int8_prices = float_prices

    def footprint(prices: Mapping[str, float] | None, size: int, value_bytes: int) -> Footprint:
        latency = max(_priced(work, prices), cost.flops / timed.fastest) if timed and prices else 0
        return Footprint(latency=round(latency, 4), size=fixed + size, memory=value_bytes * work.get(PEAK, 0))

    float_size = 4 * cost.parameters + round(_priced(work, _FLOAT_BYTES))
    int8_size = cost.parameters + round(_priced(work, _INT8_BYTES))
    return Shipped(
        float32=footprint(float_prices, float_size, value_bytes=4),
        int8=footprint(int8_prices, int8_size, value_bytes=1 if quantises else 4),
        quantises=quantises,
    )


def _priced(work: Work, prices: Mapping[str, float]) -> float:
    return sum(price * work.get(kind, 0) for kind, price in prices.items())
