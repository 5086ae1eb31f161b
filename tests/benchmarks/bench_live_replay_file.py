"""`live_replay` with the journal in a file, opened anew for each event as a hook does."""

import bench_live_replay


def run(data, published):
    bench_live_replay.run(data, published, in_a_file=True)
