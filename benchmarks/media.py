"""Annotating beside a plain transcode, and redacting beside deface, on the pan clips."""

from pathlib import Path

from common import STREAMFACE, floor, in_turn, judged, pan_clip, parser, print_table, run, tool


def command(pipeline: str, clip: Path, output: Path) -> list[object]:
    return [*STREAMFACE, "run", pipeline, "-i", clip, "-o", output, "--overwrite"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--deface", action="store_true", help="time deface too (minutes a run)")
    arguments.add_argument("--memory", action="store_true", help="measure redact at 4K too")
    parts = ("annotate", "redact")
    arguments.add_argument("--only", choices=parts)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = arguments.parse_args()
    plain, out = pan_clip(options), options.work / "media.mp4"
    if options.only != "redact":
        commands = {"transcode": floor(plain, out), "annotate": command("annotate", plain, out)}
        costs = in_turn(commands, options.runs)
        print_table(
            ["Plain pan clip", "Seconds", "CPU seconds", "Times the transcode"],
            [(name, *c[:2], c.seconds / costs["transcode"].seconds) for name, c in costs.items()],
        )
    if options.only != "annotate":
        rows, seeds = [], [["--seed", seed] if seed else [] for seed in options.seeds]
        kinds = [], ["--height", 360, "--brief"]
        for clip in [pan_clip(options, *kind, *seed) for kind in kinds for seed in seeds]:
            commands = {"redact": command("redact", clip, out)}
            if options.deface and clip == plain:
                deface = Path(options.peer_python).with_name("deface")
                commands["deface"] = [deface, clip, "-o", options.work / "deface.mp4"]
            for name, cost in in_turn(commands, options.runs if options.deface else 1).items():
                result = out if name == "redact" else options.work / "deface.mp4"
                score = judged(tool(options, "hidden", clip, result))
                shares = (f"{score[key]:.2%}" for key in ("hidden", "spoiled"))
                rows.append((clip.name, name, cost.seconds, *shares))
        print_table(["Clip", "Tool", "Seconds", "Hidden", "Spoiled"], rows)
    if options.memory:
        clip = pan_clip(options, "--height", 2160, "--shots", 2)
        peak = run(command("redact", clip, out)).megabytes
        print_table(["redact at 4K, 30 frames a second", "Peak MB"], [(clip.name, round(peak))])


if __name__ == "__main__":
    main()
