// Words, numbers, addresses and times. None uses an atomic group, so all match in linear time.
import { range } from "../../core/collections.ts";
import { anyOf, type Definitions, type Naming, r } from "./naming.ts";

const quoted = (mark: string): string => r`${mark}[^${mark}\\]*(?:\\.[^${mark}\\]*)*${mark}`;
const OCTET = r`(?:25[0-5]|2[0-4]\d|[01]?\d?\d)`;
const DOTTED_QUAD = r`${OCTET}(?:\.${OCTET}){3}`;
const GROUP = r`\h{1,4}`;

/** Up to `most` groups at the end of an IPv6 address, where an IPv4 address can stand for two. */
function lastGroups(most: number): string {
  const embedded = most >= 2 ? [`(?:${GROUP}:){0,${most - 2}}${DOTTED_QUAD}`] : [];
  return most === 0 ? "" : `${anyOf(...embedded, `${GROUP}(?::${GROUP}){0,${most - 1}}`)}?`;
}

/** What may follow so many groups: a `::` and the rest, or another group. */
const afterGroups = (count: number, more: string): string =>
  anyOf(`::${lastGroups(7 - count)}`, ...(count === 6 ? [`:${DOTTED_QUAD}`] : []), `:${GROUP}${more}`);
const IPV6_REST = range(7).reduceRight((more, index) => afterGroups(index + 1, more), "");

const URL_CHARACTERS = r`\w!#$%&'()*+,./:;=@{}~-`;

export function basic({ field }: Naming): Definitions {
  return {
    WORD: r`\b\w+\b`,
    NOTSPACE: r`\S+`,
    SPACE: r`\s*`,
    DATA: ".*?",
    GREEDYDATA: ".*",
    QUOTEDSTRING: r`(?<!\\)${anyOf(quoted('"'), quoted("'"), quoted("`"))}`,
    QS: "%{QUOTEDSTRING}",
    UUID: r`\h{8}(?:-\h{4}){3}-\h{12}`,
    URN: r`urn:[^\W_](?:[^\W_]|-){0,31}:(?:[\w!#$'()*+,./:;=?@-]|%\h\h)+`,
    USERNAME: r`[\w.-]+`,
    USER: "%{USERNAME}",
    EMAILLOCALPART: r`[\w!#$%&'*+/=?^{|}~\x60-]+(?:\.[\w!#$%&'*+/=?^{|}~\x60-]+)*`,
    EMAILADDRESS: "%{EMAILLOCALPART}@%{HOSTNAME}",
    LOGLEVEL:
      "(?i:trace|debug|inf(?:ormation|o)?|notice|warn(?:ing)?|err(?:or)?|crit(?:ical)?|alert|fatal|severe|emerg(?:ency)?)",

    INT: r`[-+]?\d+`,
    POSINT: r`\b[1-9]\d*\b`,
    NONNEGINT: r`\b\d+\b`,
    // A number is taken whole, so that what comes before or after it gets none of its digits.
    BASE10NUM: r`(?<![-+.\d])[-+]?(?:\d*\.\d+|\d+(?!\.\d))(?!\d)`,
    NUMBER: "%{BASE10NUM}",
    BASE16NUM: r`[-+]?(?:0[xX])?\h+`,
    BASE16FLOAT: r`(?<![\h.])[-+]?(?:0[xX])?(?:\h+\.?\h*|\.\h+)\b`,

    IPV4: r`(?<!\d)${DOTTED_QUAD}(?!\d)`,
    IPV6: r`(?:::${lastGroups(7)}|${GROUP}${IPV6_REST})(?:%[\w.-]+)?`,
    IP: "%{IPV4}|%{IPV6}",
    COMMONMAC: r`\h\h(?::\h\h){5}`,
    WINDOWSMAC: r`\h\h(?:-\h\h){5}`,
    CISCOMAC: r`\h{4}\.\h{4}\.\h{4}`,
    MAC: r`\h\h(?:[:-]\h\h){5}|%{CISCOMAC}`,
    HOSTNAME: r`\b[[:alnum:]][[:alnum:]-]*(?:\.[[:alnum:]][[:alnum:]-]*)*\.?`,
    IPORHOST: "%{IP}|%{HOSTNAME}",
    HOSTPORT: "%{IPORHOST}:%{POSINT}",

    UNIXPATH: r`/[\p{Alnum}!$%+,./:@_~-]*`,
    WINPATH: r`(?:[[:alpha:]]+:|\\)\\[^*?]*`,
    PATH: "%{UNIXPATH}|%{WINPATH}",
    TTY: r`/dev/(?:tty|pts)\w*/?\d+`,
    URIPROTO: "[[:alpha:]][[:alnum:]+.-]*",
    URIHOST: `%{IPORHOST}(?::${field("POSINT", "port", "")})?`,
    URIPATH: `/[${URL_CHARACTERS}]*`,
    URIQUERY: r`[?|<>\[\]${URL_CHARACTERS}]*`,
    URIPARAM: r`\?%{URIQUERY}`,
    URIPATHPARAM: "%{URIPATH}%{URIPARAM}?",
    URI: `%{URIPROTO}://${credentials("%{USER}")}%{URIHOST}?%{URIPATHPARAM}?`,

    YEAR: r`\d{4}|\d\d`,
    // In English and in German.
    MONTH: r`\b(?i:(?:jan|febr?)(?:uary?)?|m[aä]?r(?:ch|z)?|apr(?:il)?|ma[iy]|ju(?:n[ei]?|l[iy]?)|aug(?:ust)?|sept?(?:ember)?|o[ck]t(?:ober)?|(?:nov|de[cz])(?:ember)?)\b`,
    MONTHNUM: "1[0-2]|0?[1-9]",
    MONTHNUM2: "1[0-2]|0[1-9]",
    MONTHDAY: r`3[01]|[12]\d|0?[1-9]`,
    DAY: "(?:Mon|Fri|Sun)(?:day)?|Tue(?:sday)?|Wed(?:nesday)?|Thu(?:rsday)?|Sat(?:urday)?",
    HOUR: r`2[0-3]|[01]?\d`,
    MINUTE: r`[0-5]\d`,
    SECOND: r`(?:60|[0-5]?\d)(?:[.,:]\d+)?`,
    TIME: r`%{HOUR}:%{MINUTE}:%{SECOND}(?!\d)`,
    TZ: "UTC|[ACEMP][DS]T|GMT|[CEW]ES?T",
    DATE_US: "%{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR}",
    DATE_EU: "%{MONTHDAY}[-./]%{MONTHNUM}[-./]%{YEAR}",
    DATE: "%{DATE_US}|%{DATE_EU}",
    DATESTAMP: "%{DATE}[ -]%{TIME}",
    ISO8601_SECOND: "%{SECOND}",
    ISO8601_TIMEZONE: r`Z|[-+]\d\d(?::?\d\d)?`,
    TIMESTAMP_ISO8601: "%{YEAR}-%{MONTHNUM}-%{MONTHDAY}[T ]%{HOUR}:?%{MINUTE}(?::?%{SECOND})?%{ISO8601_TIMEZONE}?",
    DATESTAMP_RFC822: spaced("DAY MONTH MONTHDAY YEAR TIME TZ"),
    DATESTAMP_RFC2822: `%{DAY}, ${spaced("MONTHDAY MONTH YEAR TIME ISO8601_TIMEZONE")}`,
    DATESTAMP_OTHER: spaced("DAY MONTH MONTHDAY TIME TZ YEAR"),
    DATESTAMP_EVENTLOG: spaced("YEAR MONTHNUM2 MONTHDAY HOUR MINUTE SECOND").replaceAll(" ", ""),
    HTTPDATE: "%{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} %{INT}",
    SYSLOGTIMESTAMP: "%{MONTH} +%{MONTHDAY} %{TIME}",
  };
}

/** The patterns of these names, with the same text between them. */
export const spaced = (names: string): string => names.replace(/[A-Z][A-Z\d_]+/g, "%{$&}");

/** The part of a URL that names a user. Its password is never captured. */
export const credentials = (user: string): string => `(?:${user}(?::[^@]*)?@)?`;

/**
 * For a step with no `names`. These take more than Logstash's do, and none of them captures a port. They refer only to
 * the commonest names, so a step's own definition of one such as HTTPD_COMMONLOG can build on them.
 */
export const LENIENT: Definitions = {
  QUOTEDSTRING: anyOf(quoted('"'), quoted("'")),
  EMAILADDRESS: r`[\w.%+=-]+@%{HOSTNAME}`,
  BASE10NUM: "%{NUMBER}",
  NUMBER: r`[-+]?(?:\d*\.\d+|\d+)`,
  IPV4: r`\b${DOTTED_QUAD}\b`,
  IPV6: r`(?:\h{0,4}:){2,7}(?:%{IPV4}|\h{0,4})(?:%\w+)?`,
  HOSTNAME: r`\b[[:alnum:]][[:alnum:]-]*(?:\.[[:alnum:]][[:alnum:]-]*)*`,
  PATH: r`(?:/|[A-Za-z]:\\)\S*`,
  URIHOST: "%{IPORHOST}(?::%{POSINT})?",
  URIPATH: r`/[^\s?#"]*`,
  URIPARAM: r`\?[^\s"]*`,
  URI: r`%{URIPROTO}://[^\s"]+`,
  MONTH: r`\b(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[[:alpha:]]*|\b(?:Mai|Okt|Dez)\b`,
  DAY: r`\b(?i:mon|tue|wed|thu|fri|sat|sun)[[:alpha:]]*`,
  SECOND: r`(?:60|[0-5]?\d)(?:[.,]\d+)?`,
  TIME: "%{HOUR}:%{MINUTE}:%{SECOND}",
  TIMESTAMP_ISO8601: r`\d{4}-%{MONTHNUM}-%{MONTHDAY}[T ]%{HOUR}:%{MINUTE}(?::%{SECOND})?%{ISO8601_TIMEZONE}?`,
  LOGLEVEL:
    "(?i:trace|debug|info(?:rmation)?|notice|warn(?:ing)?|err(?:or)?|crit(?:ical)?|alert|fatal|severe|emerg(?:ency)?)",
  MAC: r`\h\h(?:[:-]\h\h){5}|\h{4}\.\h{4}\.\h{4}`,
  SYSLOGBASE:
    r`%{SYSLOGTIMESTAMP:timestamp} (?:<%{INT:facility}.%{INT:priority}> )?%{IPORHOST:logsource} ` +
    r`(?<program>[^\s\[:]+)(?:\[%{POSINT:pid}\])?:`,
  COMMONAPACHELOG:
    r`%{IPORHOST:clientip} %{NOTSPACE:ident} %{NOTSPACE:auth} \[%{HTTPDATE:timestamp}\] ` +
    r`"(?:%{WORD:verb} %{NOTSPACE:request}(?: HTTP/%{NUMBER:httpversion})?|%{DATA:rawrequest})" ` +
    r`(?:%{INT:response}|-) (?:-|%{INT:bytes})`,
  COMBINEDAPACHELOG: "%{COMMONAPACHELOG} %{QS:referrer} %{QS:agent}",
};

const LETTER = r`\pL\pM`;
const ALPHANUMERIC = r`${LETTER}\p{Nd}`;
const WORD_START = r`(?<![${ALPHANUMERIC}_])`;
const LABEL = r`[${ALPHANUMERIC}][${ALPHANUMERIC}-]*`;
const IDENTIFIER = r`[${LETTER}_$][${ALPHANUMERIC}_$]*`;

/** These are tried first on text with letters beyond ASCII, which \w, \b and [:alpha:] do not match. */
export const ANY_SCRIPT: Definitions = {
  WORD: r`${WORD_START}[${ALPHANUMERIC}_\x{200C}\x{200D}]*(?:\w\b|[^\x00-\x7F\PL]|\pM|[^\d\P{Nd}])`,
  USERNAME: r`[${ALPHANUMERIC}_.-]+`,
  EMAILADDRESS: r`[${ALPHANUMERIC}_.%+=-]+@%{HOSTNAME}`,
  HOSTNAME: r`${WORD_START}${LABEL}(?:\.${LABEL})*`,
  JAVACLASS: r`${IDENTIFIER}(?:\.${IDENTIFIER})*`,
  MONTH: r`${WORD_START}(?i:jan|feb|m[aä]r|apr|may|jun|jul|aug|sep|oct|nov|dec)[${LETTER}]*`,
  DAY: r`${WORD_START}(?i:mon|tue|wed|thu|fri|sat|sun)[${LETTER}]*`,
};
