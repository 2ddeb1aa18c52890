// Reads the URLs that `init` is given. They may hold passwords, so no error here quotes one.
import { unescape } from "node:querystring";

export interface Address {
  /** In lower case, and without `jdbc:`. */
  scheme: string;
  user?: string;
  password?: string;
  /** Each is a host, perhaps with a port. */
  hosts: string[];
  /** As the URL has it, from its first slash on. */
  path: string;
  parameters: URLSearchParams;
}

const SCHEME = /^(?:jdbc:)?([a-z][a-z\d+]*)(?::\w+)?:\/\//i;
const HOST = /^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i;

export const isUrl = (text: string): boolean => SCHEME.test(text);

/** Removes a parameter in any letter case, and gives its value. */
export function takeParameter({ parameters }: Pick<Address, "parameters">, wanted: RegExp): string | undefined {
  const matching = [...parameters].filter(([name]) => wanted.test(name));
  for (const [name] of matching) parameters.delete(name);
  return matching.at(-1)?.[1];
}

const areHosts = (text: string): boolean => text.split(",").every((host) => HOST.test(host));

/**
 * People paste passwords with / ? # and @ unescaped. So the login ends at the last @, unless that is in a parameter which
 * follows a host and a path. -1 if there is no login.
 */
function loginEndIn(text: string): number {
  const ends = [-1, ...[...text.matchAll(/@/g)].map(({ index }) => index)];
  const leadsToParameters = (end: number): boolean =>
    areHosts(/^([^/]*)\/[^@?]*\?[\w-]+=/.exec(text.slice(end + 1))?.[1] ?? "");
  return ends.findLast(leadsToParameters) ?? text.lastIndexOf("@");
}

/** A password may come from `variables` instead, which keeps it out of the shell's history. */
export function parseAddress(text: string, option: string, variables: string[]): Address {
  const [start, scheme] = SCHEME.exec(text) ?? [];
  if (!start || !scheme) throw new Error(`${option} takes a URL, such as https://user@host:9200.`);
  const rest = text.slice(start.length);
  const loginEnd = loginEndIn(rest);
  const [login, place] = [rest.slice(0, Math.max(0, loginEnd)), rest.slice(loginEnd + 1)];
  const [, hosts = "", path = "", query = ""] = /^([^/?]*)([^?]*)\??(.*)$/s.exec(place) ?? [];
  if (!areHosts(hosts)) {
    throw new Error(`${option} needs a host, as in ${scheme}://user@host:port.`);
  }
  const [user = "", ...passwordParts] = login.split(":");
  const parameters = new URLSearchParams(query);
  const [userParameter, passwordParameter] = [/^user$/i, /(password|pwd)\d*$/i].map((name) =>
    takeParameter({ parameters }, name),
  );
  return {
    scheme: scheme.toLowerCase(),
    user: unescape(user) || userParameter,
    password: [
      unescape(passwordParts.join(":")),
      passwordParameter,
      ...variables.map((name) => process.env[name]),
    ].find(Boolean),
    hosts: hosts.split(","),
    path,
    parameters,
  };
}
