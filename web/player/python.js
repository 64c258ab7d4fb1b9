// Loading Python, and the study with it.

import { download, persist } from "./common.js";

/** @returns {Promise<Player>} */
export async function loadPlayer() {
  const python = new URL("python/", import.meta.url).href;
  const scripts = ["pyodide.js", "pyodide.asm.js"].map((name) => {
    let tries = 0; // a browser remembers a failed import by its address
    return persist(() => import(`${python}${name}${tries++ ? `?${tries}` : ""}`));
  });
  const names = ["pyodide.asm.wasm.packed", "python_stdlib.zip", "pyodide-lock.json", "libraries.zip", "../study.zip"];
  const [wasm, stdlib, lock, ...archives] = names.map((name) => download(python + name));
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(scripts);
  const unpacked = new Blob([await wasm]).stream().pipeThrough(new DecompressionStream("gzip"));
  const ready = new Map([
    [`${python}pyodide.asm.wasm`, new Response(unpacked, { headers: { "Content-Type": "application/wasm" } })],
    [`${python}python_stdlib.zip`, new Response(await stdlib)],
  ]);
  const lockFileContents = new TextDecoder().decode(await lock);

  // Pyodide would fetch these itself, uncompressed and with no second try.
  const plainFetch = window.fetch;
  window.fetch = async (address, options) => ready.get(String(address)) ?? plainFetch(address, options);
  const pyodide = await loadPyodide({ indexURL: python, packageBaseUrl: python, lockFileContents, createPyodideModule });
  window.fetch = plainFetch;

  for (const archive of archives) pyodide.unpackArchive(await archive, "zip", { extractDir: "/study" });
  return pyodide.runPython(`
import sys
sys.path.insert(0, "/study")
sys.dont_write_bytecode = True
from sociolab.web.player.boot import boot
boot("/study")`);
}
