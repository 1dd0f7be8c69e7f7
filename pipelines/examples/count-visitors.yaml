about: Counts the faces that visit a zone, and how long they stay.
params:
  # x, y, width and height, as fractions of the frame: here, its left half.
  door: [0, 0, 0.5, 1]
stages:
  video: {use: decode}
  faces: {include: fast, in: {known: previous.tracks}}
  tracks: {use: track}
  whole: {use: follow-back}
  visits: {use: zones, zones: {door: $door}}
  # With no -o, the events go to standard output; or add -o visits.events.jsonl.
  events: {use: export-events}
