import { relative } from "node:path";
import { root, runFolder, stopServers } from "./processes.ts";
import { openStack } from "./stack.ts";

if (process.argv[2] === "down") {
  await stopServers();
} else {
  await openStack();
  console.log(`The stack is up. Its addresses, kubeconfig and logs are in ${relative(root, runFolder())}.`);
}
