import type { GrokSpec } from "../../api/transforms.ts";
import { memoized } from "../../core/memoized.ts";
import { databases, java, ruby } from "./applications.ts";
import { bacula } from "./bacula.ts";
import { basic, LENIENT } from "./basic.ts";
import { cisco } from "./cisco.ts";
import { iptables, junos, netScreen } from "./firewalls.ts";
import { nagios } from "./nagios.ts";
import { Naming } from "./naming.ts";
import { bind, exim, syslog } from "./system.ts";
import { cloudFront, elb, haproxy, httpd, s3, squid } from "./web.ts";
import { zeek } from "./zeek.ts";

const FAMILIES = [
  ...[basic, syslog, bind, exim, java, ruby, databases, bacula, nagios],
  ...[httpd, haproxy, squid, s3, elb, cloudFront],
  ...[cisco, netScreen, junos, iptables, zeek],
];

/** The built-in patterns, by their names. */
export const builtInPatterns = memoized((names: GrokSpec["names"]): ReadonlyMap<string, string> => {
  const naming = new Naming(names === "ECS");
  const families = [...FAMILIES.map((family) => family(naming)), names ? {} : LENIENT];
  return new Map(families.flatMap((definitions) => Object.entries(definitions)));
}, 3);
