// Runs steps of Python on the 32-bit build, and prints the heap in use after each: before, and after, a collection.
// That build collects only between steps.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";

process.on("uncaughtException", (error) => {
  console.error(error.message); // node itself would print the interpreter's whole source line
  process.exitCode = 1;
});
const { loadMicroPython } = await import(pathToFileURL(process.argv[2]));
const python = await loadMicroPython({ heapsize: 16 << 20 });
python.FS.mkdir("/board");
for (const name of readdirSync(".", { recursive: true }).sort()) {
  if (statSync(name).isDirectory()) python.FS.mkdir(`/board/${name}`);
  else python.FS.writeFile(`/board/${name}`, readFileSync(name));
}
python.runPython("import gc, os; os.chdir('/board'); used = 0");
for (const step of JSON.parse(readFileSync(0, "utf8"))) {
  python.runPython(`${step}\nused = gc.mem_alloc(); gc.collect()`);
  python.runPython("gc.collect()");
  python.runPython("print(used, gc.mem_alloc())");
}
