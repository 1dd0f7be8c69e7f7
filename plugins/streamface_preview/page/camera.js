// Sends this browser's camera to the pipeline, one JPEG each time that it asks for one.

const ADVICE = {
  NotAllowedError: "This page may not use the camera. Allow it in the address bar, and reload.",
  NotFoundError: "This browser finds no camera. Plug one in, and reload.",
  NotReadableError: "The camera is busy. Close the program that is using it, and reload.",
};

export async function sendCamera({ size, rate }, connect, complain) {
  const [width, height] = size?.split("x").map(Number) ?? [1280, 720];
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  complain("Allow this page to use your camera.");
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width, height, frameRate: rate ?? 30 } });
    await video.play();
  } catch (error) {
    return complain(ADVICE[error.name] ?? `The camera did not start: ${error.message}`);
  }
  complain("");
  const socket = connect("camera"), canvas = document.createElement("canvas");
  const [track] = video.srcObject.getVideoTracks();
  socket.onopen = socket.onmessage = () => {
    Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    // Not toBlob, which waits for idle time that a busy or hidden tab does not get.
    socket.send(canvas.toDataURL("image/jpeg", 0.9).split(",")[1]);
  };
  track.onended = () => socket.close(1000, "The camera was unplugged. Reload to start it again.");
  socket.onclose = ({ reason }) => {
    track.stop();
    complain(reason);
  };
}
