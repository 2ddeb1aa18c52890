import type { SpecOf } from "../api/transforms.ts";
import { Fault, invalidSpec } from "../core/fault.ts";
import type { Value } from "../core/json.ts";
import type { ColumnType } from "../core/records.ts";
import { convert } from "./convert.ts";
import { type Extract, fieldWithin } from "./extraction.ts";
import type { Field } from "./field.ts";
import type { GeoDatabase, Place } from "./geoip-database.ts";
import { currentInput } from "./inputs.ts";

type Read = (place: Place, address: string) => Value | undefined;

const nameOf = (area?: { names?: { en?: string } }): string | undefined => area?.names?.en;
const regionOf = ({ subdivisions }: Place) => subdivisions?.at(-1);
const pointOf: Read = ({ location }) =>
  location?.latitude === undefined ? undefined : { lat: location.latitude, lon: location.longitude };
const regionIsoCode: Read = (place) =>
  regionOf(place) && place.country && `${place.country.iso_code}-${regionOf(place)?.iso_code ?? ""}`;

/** Each property's ECS name and legacy name, either of which may be empty. */
const PROPERTIES: [ecs: string, legacy: string, read: Read, type?: ColumnType][] = [
  ["ip", "ip", (_, address) => address, "ip"],
  ["geo.continent_code", "continent_code", ({ continent }) => continent?.code],
  ["geo.country_iso_code", "country_code2", ({ country }) => country?.iso_code],
  // MMDB files have no three-letter code, and Logstash repeats the two-letter one.
  ["", "country_code3", ({ country }) => country?.iso_code],
  ["geo.country_name", "country_name", ({ country }) => nameOf(country)],
  ["geo.region_iso_code", "", regionIsoCode],
  ["", "region_code", (place) => regionOf(place)?.iso_code],
  ["geo.region_name", "region_name", (place) => nameOf(regionOf(place))],
  ["geo.city_name", "city_name", ({ city }) => nameOf(city)],
  ["geo.postal_code", "postal_code", ({ postal }) => postal?.code],
  ["geo.timezone", "timezone", ({ location }) => location?.time_zone],
  ["geo.location", "location", pointOf, "geoPoint"],
  ["", "latitude", ({ location }) => location?.latitude],
  ["", "longitude", ({ location }) => location?.longitude],
  ["mmdb.dma_code", "dma_code", ({ location }) => location?.metro_code],
  ["as.number", "asn", (place) => place.autonomous_system_number],
  ["as.organization.name", "as_org", (place) => place.autonomous_system_organization],
  ["mmdb.isp", "isp", ({ isp }) => isp],
  ["mmdb.organization", "organization", ({ organization }) => organization],
  ["domain", "domain", ({ domain }) => domain],
];

/** The fields that a step may set. */
export function placeFields(spec: SpecOf<"geoip">): { name: string; field: Field; read: Read; type?: ColumnType }[] {
  return PROPERTIES.flatMap(([ecs, legacy, read, type]) => {
    const name = spec.names === "ECS" ? ecs : legacy;
    const isWanted = name !== "" && (spec.properties?.includes(name) ?? true);
    return isWanted ? { name, field: fieldWithin(spec.target, name), read, type } : [];
  });
}

/** An address that the database lacks, as it does every private one, is a failure only if `failsIfUnknown`. */
export function compileGeoip(spec: SpecOf<"geoip">, path: string, failsIfUnknown: boolean): Extract {
  const known = placeFields({ ...spec, properties: undefined }).map(({ name }) => name);
  const unknown = spec.properties?.find((name) => !known.includes(name));
  if (unknown) throw invalidSpec(`${path}.properties`, `"${unknown}" is none of ${known.join(", ")}.`);
  const [fields, database] = [placeFields(spec), currentInput<GeoDatabase>(spec, path)];
  const notFound = new Fault("record", "InvalidRecord", "The database does not have the address.");

  return (text, emit) => {
    const address = convert(text, "ip");
    if (typeof address !== "string") return;
    const place = database()(address);
    if (!place && failsIfUnknown) throw notFound;
    if (!place) return;
    // Some vendors put a plain name where MaxMind has an object.
    if (typeof (place.country ?? place.city ?? {}) !== "object") {
      throw invalidSpec(`${path}.database`, "is not laid out as MaxMind's databases are. Use one that is.");
    }
    for (const { field, read } of fields) {
      const value = read(place, address);
      if (value !== undefined) emit(field, value);
    }
  };
}
