import { expect, test } from "vitest";
import { parseAddress } from "../../src/cli/init/address.ts";
import { Draft } from "../../src/cli/init/draft.ts";

test.for([
  ["postgresql://etl@db/shop", { user: "etl", password: undefined, hosts: ["db"], path: "/shop" }],
  ["jdbc:mysql://a:1,[::1]:2/shop?user=etl&Password=x@y", { user: "etl", password: "x@y", hosts: ["a:1", "[::1]:2"] }],
  ["postgres://etl:p%40ss@db/shop?sslmode=require", { password: "p@ss", hosts: ["db"], path: "/shop" }],
  [
    "postgres://etl:12/a:b?c#d@e@db/shop?application_name=x@y",
    { password: "12/a:b?c#d@e", hosts: ["db"], path: "/shop" },
  ],
  ["postgres://etl:a/b?c=d@db/shop", { password: "a/b?c=d", hosts: ["db"] }],
  ["https://search:9200", { user: undefined, hosts: ["search:9200"], path: "" }],
])("%s is taken apart, and leaves no password among its parameters", ([url, parts]) => {
  const address = parseAddress(url, "--from", []);

  expect(address).toMatchObject(parts);
  expect(address.parameters.toString()).not.toMatch(/password/i);
});

test("an error does not quote the URL", () => {
  expect(() => parseAddress("postgres://etl:secret/shop", "--from", [])).toThrow(
    /^--from needs a host, as in postgres:\/\/user@host:port\.$/,
  );
});

test("resources get distinct Kubernetes names, and indices keep what they can of the spelling", () => {
  const draft = new Draft("");
  for (const subject of ["invoice_line", "Invoice Line", "_ação", "tributary-state-x"]) {
    draft.addSync("JdbcSync", subject, undefined, {});
  }

  expect(
    draft.resources.filter(({ kind }) => kind === "EsIndex").map(({ metadata, spec }) => [metadata.name, spec.name]),
  ).toEqual([
    ["invoice-line", "invoice_line"],
    ["invoice-line-2", "invoice_line_2"],
    ["acao", "ação"],
    ["tributary-state-x", "source-tributary-state-x"],
  ]);
});
