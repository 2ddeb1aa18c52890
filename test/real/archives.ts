// Builds images into archives under .local/images. This needs the npm registry, so it happens outside the node.
import { hash } from "node:crypto";
import { existsSync, globSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { buildImage } from "../release/image.ts";
import { output } from "../stack/output.ts";
import { local, root } from "../stack/processes.ts";

/** The release that the upgrade starts from. */
export const EARLIER = "103222a";
export const archiveOf = (tag) => local("images", `${tag}.tar`);
/** The name that an archive's image gets in the node. */
export const imageOf = (tag) => `localhost/tributary:${tag}`;

async function build(tag, contextIn) {
  console.log(`Building ${imageOf(tag)} from its Dockerfile...`);
  const folder = local("images/building");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(`${folder}/storage`, { recursive: true });
  try {
    const buildah = await buildImage(await contextIn(folder), `${folder}/storage`, "overlay");
    await buildah("push", "tributary", `docker-archive:${folder}/image.tar:${imageOf(tag)}`);
    renameSync(`${folder}/image.tar`, archiveOf(tag));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Unpacks the earlier release's files into a folder, and gives the folder. */
export async function unpackEarlier(folder) {
  mkdirSync(folder, { recursive: true });
  await output(["tar", "x", "-C", folder], {
    input: await output(["git", "archive", EARLIER], { cwd: root, encoding: "buffer" }),
  });
  return folder;
}

export async function buildEarlier() {
  if (!existsSync(archiveOf(EARLIER))) await build(EARLIER, (folder) => unpackEarlier(`${folder}/context`));
}

/** Changes whenever anything in the image does, other than dist/. */
export function currentTag() {
  const inputs = ["Dockerfile", "package-lock.json"].map((file) => readFileSync(`${root}/${file}`, "utf8"));
  return `built-${hash("sha1", inputs.join("")).slice(0, 8)}`;
}

export async function buildCurrent() {
  for (const outdated of globSync(archiveOf("built-*"))) rmSync(outdated);
  await build(currentTag(), () => root);
}
