import { existsSync, globSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { output } from "../stack/output.ts";
import { root } from "../stack/processes.ts";
import { scratchFolder } from "../support/scratch.ts";
import { buildImage } from "./image.ts";
import { kerberosLogin } from "./kerberos.ts";
import { expectToRunNews } from "./news.ts";

const READ_ONLY = `mount --bind -o ro "$0" "$0" && mount -t proc proc "$0/proc" && exec "$@"`;

test("the image runs examples/news and logs in with Kerberos, as its own non-root user, on a read-only root", async () => {
  // With vfs, an image's files are a plain folder.
  const buildah = await buildImage(root, scratchFolder(), "vfs");
  const { config } = JSON.parse(await buildah("inspect", "--type=image", "tributary")).OCIv1;
  const files = await buildah("mount", await buildah("from", "--pull-never", "tributary"));
  const enter = ["chroot", `--userspec=${config.User}`, files, "env", "-i", config.Env[0]];
  const inImage = (command, input) =>
    output(["unshare", "--mount", "sh", "-c", READ_ONLY, files, ...enter, ...command], { input });

  expect(await inImage(["id", "-u"])).toBe("1000\n");
  await expect(inImage(["touch", "/tmp/file"])).rejects.toThrow("Read-only file system");
  expect(["/app/src", "/app/node_modules/typescript"].filter((path) => existsSync(files + path))).toEqual([]);
  const tributary = (args, input) => inImage([...config.Entrypoint, ...args], input);
  const logIn = await kerberosLogin(tributary);
  await logIn();

  // Nothing else needs the system's library.
  for (const file of globSync(`${files}/usr/lib/*/libgssapi_krb5.so*`)) rmSync(file);
  await expect(logIn()).rejects.toThrow(/KerberosUnavailable.*Install libgssapi-krb5-2/);
  await expectToRunNews(tributary);
  // The example needs only some of the libraries, and these two import the rest that a pod starts with.
  await inImage([
    "node",
    "-e",
    "import('/app/dist/runtime/kubernetes/main.js'); import('/app/dist/runtime/worker.js')",
  ]);
});
