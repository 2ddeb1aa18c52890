// The types that a schema may import without a reference, since Confluent's serializers take them as given.
import protobuf from "protobufjs";

const GOOGLE_PROTOBUF = ["any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers"];

const GOOGLE_TYPE = `
  syntax = "proto3";
  package google.type;
  enum CalendarPeriod {
    CALENDAR_PERIOD_UNSPECIFIED = 0; DAY = 1; WEEK = 2; FORTNIGHT = 3; MONTH = 4; QUARTER = 5; HALF = 6; YEAR = 7;
  }
  enum DayOfWeek {
    DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3; THURSDAY = 4; FRIDAY = 5; SATURDAY = 6;
    SUNDAY = 7;
  }
  enum Month {
    MONTH_UNSPECIFIED = 0; JANUARY = 1; FEBRUARY = 2; MARCH = 3; APRIL = 4; MAY = 5; JUNE = 6; JULY = 7; AUGUST = 8;
    SEPTEMBER = 9; OCTOBER = 10; NOVEMBER = 11; DECEMBER = 12;
  }
  message Color { float red = 1; float green = 2; float blue = 3; google.protobuf.FloatValue alpha = 4; }
  message Date { int32 year = 1; int32 month = 2; int32 day = 3; }
  message DateTime {
    int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6;
    int32 nanos = 7; oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }
  }
  message Decimal { string value = 1; }
  message Expr { string expression = 1; string title = 2; string description = 3; string location = 4; }
  message Fraction { int64 numerator = 1; int64 denominator = 2; }
  message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }
  message LatLng { double latitude = 1; double longitude = 2; }
  message LocalizedText { string text = 1; string language_code = 2; }
  message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }
  message PhoneNumber {
    message ShortCode { string region_code = 1; string number = 2; }
    oneof kind { string e164_number = 1; ShortCode short_code = 2; }
    string extension = 3;
  }
  message PostalAddress {
    int32 revision = 1; string region_code = 2; string language_code = 3; string postal_code = 4;
    string sorting_code = 5; string administrative_area = 6; string locality = 7; string sublocality = 8;
    repeated string address_lines = 9; repeated string recipients = 10; string organization = 11;
  }
  message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }
  message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }
  message TimeZone { string id = 1; string version = 2; }`;

const CONFLUENT_TYPE = `
  syntax = "proto3";
  package confluent.type;
  message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`;

const known = new protobuf.Root();
for (const file of GOOGLE_PROTOBUF) known.addJSON(protobuf.common.get(`google/protobuf/${file}.proto`)?.nested ?? {});
for (const source of [GOOGLE_TYPE, CONFLUENT_TYPE]) protobuf.parse(source, known, { keepCase: true });

/** Every message and enum within a namespace, at any depth. */
export function* typesIn({ nestedArray }: protobuf.NamespaceBase): Generator<protobuf.Type | protobuf.Enum> {
  for (const nested of nestedArray) {
    if (nested instanceof protobuf.Type || nested instanceof protobuf.Enum) yield nested;
    if (nested instanceof protobuf.Namespace) yield* typesIn(nested);
  }
}

const BY_NAME = new Map(typesIn(known).map((type) => [type.fullName, type]));

/** Copies a known type into a schema that lacks it. Gives nothing if the name is not a known type's. */
export function addKnownType(root: protobuf.Root, fullName: string): (protobuf.Type | protobuf.Enum)[] {
  const type = BY_NAME.get(fullName);
  if (!type?.parent) return [];
  const copy =
    type instanceof protobuf.Type
      ? protobuf.Type.fromJSON(type.name, type.toJSON())
      : protobuf.Enum.fromJSON(type.name, type.toJSON());
  root.define(type.parent.fullName.slice(1)).add(copy);
  return copy instanceof protobuf.Type ? [copy, ...typesIn(copy)] : [copy];
}
