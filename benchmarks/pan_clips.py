"""`streamface run detect` on pan clips, as a whole command, beside half-size YuNet and decoding."""

import os

from common import STREAMFACE, floor, in_turn, judged, pan_clip, parser, print_table, tool


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    options, rows = arguments.parse_args(), []
    ours, theirs = options.work / "ours.jsonl", options.work / "theirs.jsonl"
    careful = ["--scale", 0.5, "--min-score", 0.6, "--threads", os.cpu_count()]
    for seed in options.seeds:
        clip = pan_clip(options, *(["--seed", seed] if seed else []))
        commands = {
            "`detect`": [*STREAMFACE, "run", "detect", "-i", clip, "-o", ours, "--overwrite"],
            "YuNet, half size": tool(options, "peers", "yunet", clip, theirs, *careful),
            "Decoding alone": floor(clip),
        }
        costs = in_turn(commands, options.runs)
        for (name, cost), output in zip(costs.items(), (ours, theirs, None), strict=True):
            score = (
                judged(tool(options, "score", clip.with_suffix(".jsonl"), output)) if output else {}
            )
            speed = costs["YuNet, half size"].seconds / cost.seconds
            figures = [score.get(key) or "" for key in ("recall", "precision", "idf1")]
            rows.append([seed, name, f"{cost.seconds:.2f}", f"{speed:.1f}", *figures])
    print_table(["Seed", "", "Seconds", "Times YuNet's speed", "Recall", "Precision", "IDF1"], rows)


if __name__ == "__main__":
    main()
