// Puts images into the node's containerd, since there is no registry to pull them from.
import { hash } from "node:crypto";
import { cpSync, mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { output } from "../stack/output.ts";
import { root, write } from "../stack/processes.ts";
import { archiveOf, currentTag, imageOf } from "./archives.ts";

/** The chart's default, so that it installs with no values. */
export const IMAGE = "docker.io/library/tributary:0.1.0";
/** It only sleeps, which is all that a pod's sandbox does. With a `command`, it also serves as a sidecar or a client. */
export const SANDBOX_IMAGE = "localhost/sleep:1";

export const ctr = (...args) => output(["ctr", "--namespace=k8s.io", ...args]);
export const tagImage = (image, name) => ctr("images", "tag", "--force", image, name);
const listing = async (image) => (await ctr("images", "list", `name==${image}`)).split("\n")[1];
const readBlob = async (digest) => JSON.parse(await ctr("content", "get", digest));

/** Imports an archive that archives.ts built, unless that has been done. Gives the image's name. */
export async function loadImage(tag) {
  if (!(await listing(imageOf(tag)))) await ctr("images", "import", archiveOf(tag));
  return imageOf(tag);
}

/** Makes an image from one that is loaded, with other settings or one more layer. Only what is new is imported. */
async function derive(base, name, { settings, layer }) {
  using folder = mkdtempDisposableSync(`${tmpdir()}/image-`);
  function blob(mediaType, content) {
    const digest = hash("sha256", content);
    write(`${folder.path}/blobs/sha256/${digest}`, content);
    return { mediaType, digest: `sha256:${digest}`, size: Buffer.byteLength(content) };
  }
  const manifest = await readBlob(/sha256:\w+/.exec(await listing(base))[0]);
  const image = await readBlob(manifest.config.digest);
  Object.assign(image.config, settings);
  if (layer) {
    manifest.layers.push(blob("application/vnd.docker.image.rootfs.diff.tar", layer));
    image.rootfs.diff_ids.push(manifest.layers.at(-1).digest);
  }
  manifest.config = blob(manifest.config.mediaType, JSON.stringify(image));
  const entry = {
    ...blob(manifest.mediaType, JSON.stringify(manifest)),
    annotations: { "io.containerd.image.name": name },
  };
  write(`${folder.path}/index.json`, JSON.stringify({ schemaVersion: 2, manifests: [entry] }));
  write(`${folder.path}/oci-layout`, JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  await output(["tar", "cf", "image.tar", "oci-layout", "index.json", "blobs"], { cwd: folder.path });
  await ctr("images", "import", `${folder.path}/image.tar`);
}

async function layerOfBuild() {
  using folder = mkdtempDisposableSync(`${tmpdir()}/layer-`);
  for (const name of ["dist", "package.json"]) {
    cpSync(`${root}/${name}`, `${folder.path}/app/${name}`, { recursive: true });
  }
  // This marker hides the files that lower layers have in the folder.
  write(`${folder.path}/app/dist/.wh..wh..opq`, "");
  return await output(["tar", "c", "--sort=name", "--mtime=@0", "app"], { cwd: folder.path, encoding: "buffer" });
}

/** With `swapBuild`, this checkout's dist/ takes the place of the one that the Dockerfile built. */
export async function loadCurrent({ swapBuild }) {
  const built = await loadImage(currentTag());
  if (!(await listing(SANDBOX_IMAGE))) {
    await derive(built, SANDBOX_IMAGE, { settings: { Entrypoint: ["sleep", "infinity"] } });
  }
  await (swapBuild ? derive(built, IMAGE, { layer: await layerOfBuild() }) : tagImage(built, IMAGE));
}
