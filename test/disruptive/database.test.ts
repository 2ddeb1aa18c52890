import { expect, test } from "vitest";
import { restartServer } from "../stack/processes.ts";
import { openClusterBlog } from "../support/blog.ts";

test("reloads an index that is deleted while it is idle, and outlives its database", async () => {
  const blog = await openClusterBlog("mysql");
  await blog.deploy();
  await blog.says("CaughtUp");

  await blog.search.call("DELETE", `/${blog.name}-000001`);
  await expect.poll(async () => (await blog.status()).load.cause).toBe("TargetReplaced");
  await blog.converges();

  await restartServer("mysql");
  await expect
    .poll(() => blog.session().then((sql) => sql("UPDATE posts SET title = 'after', modified_at = NOW WHERE id = 1")))
    .toBeDefined();
  await expect.poll(async () => (await blog.indexed())[1].title).toBe("after");
  await blog.says("CaughtUp");
  await expect.poll(async () => (await blog.events()).map(({ reason }) => reason)).toContain("StartedOver");
});
