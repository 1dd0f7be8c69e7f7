"""`streamface run detect` on real footage from cameras that stand still, beside decoding alone."""

import sys

from common import STREAMFACE, floor, in_turn, parser, print_table, run

CLIPS = {
    "A room, 432p": ("room_432p.mp4", 432),
    "A signer, 480p": ("sign_book_480p.mkv", 480),
    "The room, enlarged to 1080p": ("room_432p.mp4", 1080),
}


def main() -> None:
    options, rows = parser(__doc__).parse_args(), []
    options.work.mkdir(exist_ok=True)
    for name, (source, height) in CLIPS.items():
        if not (clip := options.work / f"still-{height}.mp4").exists():
            looped = ["-stream_loop", -1, "-i", options.shared / "data/video" / source]
            settings = ["-vf", f"scale=-2:{height}", "-preset", "veryfast", "-crf", 20, "-an"]
            run(["ffmpeg", *looped, "-frames:v", 1800, *settings, clip])
        detect = [*STREAMFACE, "run", "detect", "-i", clip]
        commands = {
            "decode": floor(clip),
            "its start": [sys.executable, "-c", "import av"],
            "detect": detect,
            "our start": [*detect, "--set", "video.end=0.01"],
        }
        costs = in_turn(commands, options.runs)
        theirs = costs["decode"].seconds - costs["its start"].seconds
        ours = costs["detect"].seconds - costs["our start"].seconds
        figures = (f"{each:.2f}" for each in (theirs, ours, ours / theirs))
        rows.append([name, *figures, round(costs["detect"].megabytes)])
    print_table(["1,800 frames, start-up aside", "Decoding, s", "`detect`, s", "Ratio", "MB"], rows)


if __name__ == "__main__":
    main()
