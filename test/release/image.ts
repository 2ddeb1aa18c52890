// Builds the Dockerfile with no container engine. The base is made here, so that no image is pulled.
import { copyFileSync, cpSync, existsSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { output } from "../stack/output.ts";
import { local, write } from "../stack/processes.ts";

const BASE = local("image-base");
const CERTIFICATES = "/etc/ssl/certs";
/** Buildah keeps a cache in /var/lib whatever its root is. In a mount namespace, an interrupt also leaves no mount. */
const APART = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /var/lib && exec "$@"', "sh"];

/** What node:24-slim holds: a minimal Debian, Node and npm. */
async function prepareBase() {
  if (existsSync(`${BASE}/.installed`)) return;
  await output(["rm", "-rf", "--one-file-system", BASE]);
  await output(["unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", BASE]);
  await output(["find", `${BASE}/var/cache/apt`, `${BASE}/var/lib/apt/lists`, "-type", "f", "-delete"]);
  const npm = realpathSync((await output(["which", "npm"])).trim());
  cpSync(join(npm, "../.."), `${BASE}/usr/local/lib/npm`, { recursive: true });
  symlinkSync("../lib/npm/bin/npm-cli.js", `${BASE}/usr/local/bin/npm`);
  copyFileSync(process.execPath, `${BASE}/usr/local/bin/node`);
  // Empty but during a build. If it were missing, every process of the image would begin with a warning.
  write(`${BASE}${CERTIFICATES}/ca-certificates.crt`, "");
  write(`${BASE}/.installed`, "");
}

/**
 * Builds the Dockerfile in `context` as the image "tributary", in the empty folder `storage`. Gives a function that
 * runs buildah on that storage.
 */
export async function buildImage(context, storage, driver) {
  const where = [`--storage-driver=${driver}`, `--root=${storage}`, `--runroot=${storage}/run`];
  const buildah = async (...args) =>
    (await output([...APART, "buildah", ...where, ...args], { env: { ...process.env, TMPDIR: storage } })).trim();
  await prepareBase();
  const base = await buildah("from", "scratch");
  await buildah("copy", base, BASE, "/");
  // npm trusts what this machine trusts, in case the registry is reached through a proxy.
  const env = ["PATH=/usr/local/bin:/usr/bin:/bin", `NODE_EXTRA_CA_CERTS=${CERTIFICATES}/ca-certificates.crt`];
  await buildah("config", ...env.map((pair) => `--env=${pair}`), base);
  await buildah("commit", "--rm", base, "base");

  const options = ["--isolation=chroot", "--pull-never", `--volume=${CERTIFICATES}:${CERTIFICATES}:ro`];
  await buildah("build", ...options, "--build-arg=BASE=localhost/base", "--tag=tributary", context);
  return buildah;
}
