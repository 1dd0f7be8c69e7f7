"""The least that any program must do: `floor.py CLIP` decodes, `floor.py CLIP OUT` transcodes."""

import sys

import av

with av.open(sys.argv[1]) as source:
    video = source.streams.video[0]
    video.codec_context.thread_type = "AUTO"
    if len(sys.argv) == 2:
        for _ in source.decode(video):
            pass
    else:
        with av.open(sys.argv[2], "w") as output:
            settings = {"preset": "veryfast", "crf": "20"}
            stream = output.add_stream("libx264", video.guessed_rate, settings)
            (
                stream.codec_context.width,
                stream.codec_context.height,
                stream.codec_context.thread_type,
            ) = (
                video.codec_context.width,
                video.codec_context.height,
                "AUTO",
            )
            for frame in source.decode(video):
                frame.pict_type = 0  # or the encoder would copy the input's choice of frame types
                output.mux(stream.encode(frame))
            output.mux(stream.encode())
