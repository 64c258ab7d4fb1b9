// Sounds, timed to reach the speaker with their screen where its delay allows.

/** @type {AudioContext | undefined} */
let audio;
/** @type {Map<string, AudioBuffer>} */
const sounds = new Map();
/** @type {Set<AudioBufferSourceNode>} */
const playing = new Set();

/** @param {string} file @param {ArrayBuffer} bytes */
export async function decodeSound(file, bytes) {
  audio ??= new AudioContext({ latencyHint: "interactive" });
  if (!sounds.has(file)) sounds.set(file, await audio.decodeAudioData(bytes.slice(0)));
}

/** Gives the line for the log. `due` is on the page's clock.
 * @param {string} file @param {string} name @param {number} due @returns {Heard} */
export function playSound(file, name, due) {
  const [context, buffer] = [/** @type {AudioContext} */ (audio), /** @type {AudioBuffer} */ (sounds.get(file))];
  context.resume();
  const { contextTime = 0, performanceTime } = context.getOutputTimestamp();
  const offset = performanceTime ? performanceTime / 1000 - contextTime : performance.now() / 1000 - context.currentTime;
  const start = Math.max(due - offset, context.currentTime);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.onended = () => playing.delete(source);
  source.connect(context.destination);
  source.start(start);
  playing.add(source);
  return ["sound", start + offset, name, due, Math.round(buffer.duration * 1e4) / 1e4];
}

export function silence() {
  for (const source of playing) source.stop();
}
