import { dirname } from "node:path";
import { test } from "vitest";
import { binary } from "../stack/kubernetes.ts";
import { output } from "../stack/output.ts";
import { root } from "../stack/processes.ts";
import { scratchFolder } from "../support/scratch.ts";
import { kerberosLogin } from "./kerberos.ts";
import { expectToRunNews } from "./news.ts";

/** With nothing of the checkout's on the PATH, where `npm test` puts its compiler. */
const outside = (cwd, ...more) => ({
  cwd,
  env: { ...process.env, PATH: [...more, dirname(process.execPath), ...systemPath()].join(":") },
});
const systemPath = () => process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules/.bin"));

test("the archive from `npm pack`, installed globally, runs examples/news and logs in with Kerberos as a kubectl plugin", async () => {
  const [clone, prefix] = [scratchFolder(), scratchFolder()];
  await output(["git", "clone", "--quiet", root, clone]);
  await output(["npm", "ci", "--ignore-scripts"], outside(clone));
  const archive = (await output(["npm", "pack", "--silent"], outside(clone))).trim().split("\n").at(-1);
  await output(["npm", "install", "--global", `--prefix=${prefix}`, `${clone}/${archive}`], outside(prefix));

  const tributary = (args, input) =>
    output([...binary("kubectl"), "tributary", ...args], { ...outside(prefix, `${prefix}/bin`), input });
  await expectToRunNews(tributary);
  const logIn = await kerberosLogin(tributary);
  await logIn();
});

test.for([
  ["for a project", [], "node_modules/.bin"],
  ["globally", ["--global"], "bin"],
])("the last commit, installed from its git URL %s, runs examples/news", async ([, flags, bin]) => {
  const prefix = scratchFolder();
  const commit = (await output(["git", "rev-parse", "HEAD"], { cwd: root })).trim();
  await output(["npm", "install", ...flags, `--prefix=${prefix}`, `git+file://${root}#${commit}`], outside(prefix));

  await expectToRunNews((args, input) =>
    output([`${prefix}/${bin}/tributary`, ...args], { ...outside(prefix), input }),
  );
});
