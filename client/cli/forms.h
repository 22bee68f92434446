// The forms in which values are written on the command line.
//
//   syntax.Option("--box", kBox, box_, "Entities that touch a box");
//
// A form checks only how a value is written. Whether a radius or a box makes sense is the server's
// to say. Thread-safe.

#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "client/cli/syntax.h"
#include "client/cli/text/record_printer.h"
#include "nearfield/geometry.h"
#include "nearfield/history.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"
#include "nearfield/ticks.h"
#include "nearfield/views.h"

namespace nearfield::cli {

// Each of these has a z, or has none, according to how many numbers are written.
extern const Form<Box> kBox;
extern const Form<Circle> kCircle;
extern const Form<Nearest> kNearest;
extern const Form<Segment> kSegment;
extern const Form<Cone> kCone;
extern const Form<Point> kDirection;

// A point is a box whose corners are equal. WKT is read in CheckUsage, which can say what is wrong.
using BoxOrWkt = std::variant<Box, std::string>;
extern const Form<BoxOrWkt> kPosition;
extern const Form<Heights> kZInterval;

extern const Form<std::pair<std::string, double>> kFieldValue;
extern const Form<Where> kWhere;
extern const Form<ViewRing> kRing;
extern const Form<std::string> kAxes;
extern const Form<uint64_t> kWholeNumber;
extern const Form<uint64_t> kFrameNumber;
extern const Form<uint64_t> kMask;
extern const Form<IdType> kTypeOfIds;
extern const Form<Format> kFormat;
extern const Form<std::string> kAddress;
extern const Form<std::string> kAddresses;
extern const Form<std::vector<std::string>> kNames;

Form<std::string> Text(const char* placeholder);
Form<uint32_t> Count(const char* placeholder);
Form<double> Number(const char* placeholder);
Form<double> PositiveNumber(const char* placeholder);

// Declares --format, which the commands that print a table by default share.
void DeclareFormat(Syntax& syntax, Format& format);
// Declares --any-tags, --all-tags, --no-tags and --where.
void DeclareFilter(Syntax& syntax, TagFilter& filter, std::vector<Where>& where);
// Declares --tick, --at and --ago.
void DeclareTime(Syntax& syntax, TickChoice& tick, nearfield::Moment& at);

}  // namespace nearfield::cli
