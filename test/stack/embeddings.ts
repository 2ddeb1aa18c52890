// llama.cpp's server with sentence-transformers/all-MiniLM-L6-v2, for one test file.
import { randomBytes } from "node:crypto";
import { emulatedOnArm } from "./kubernetes.ts";
import { freePort, local, startServer, stopServer } from "./processes.ts";

export const MODEL = "all-MiniLM-L6-v2";
export const DIMENSIONS = 384;

/** `url` lacks the `/v1`. The server answers to any model's name, and refuses a text of over 512 tokens. */
export async function startEmbeddings({ threads = 1 } = {}) {
  const [name, key] = [`embeddings-${randomBytes(4).toString("hex")}`, randomBytes(12).toString("hex")];
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const options = { model: local("embeddings/model.gguf"), alias: MODEL, host: "127.0.0.1", port, "api-key": key };
  const sizes = { threads, parallel: 8, "ctx-size": 4096, "cache-ram": 0 };
  const flags = Object.entries({ ...options, ...sizes }).flatMap(([flag, value]) => [`--${flag}`, String(value)]);
  const command = [...emulatedOnArm(local("embeddings/bin/llama-server")), ...flags];
  await startServer(name, [...command, "--embeddings", "--no-webui", "--offline"], {
    ready: async () => (await fetch(`${url}/health`)).ok,
  });

  /** Shares no code with the product. */
  async function embed(input) {
    const request = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: JSON.stringify({ input }) };
    const { data } = await (await fetch(`${url}/v1/embeddings`, request)).json();
    return data.map(({ embedding }) => embedding);
  }
  return { url, key, embed, [Symbol.asyncDispose]: () => stopServer(name) };
}
