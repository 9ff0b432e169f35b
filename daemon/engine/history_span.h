#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "daemon/engine/checkpoint.h"
#include "reconcilers/core/object.h"
#include "reconcilers/core/step.h"

// History by time, across objects.
namespace kedge {

// Both ends belong to it.
struct Span {
  std::int64_t since_ms = 0;
  std::int64_t until_ms = kNever;
};

struct SpanQuery {
  Span span;
  std::string kind;             // empty for all
  std::string space;            // empty for all
  std::uint64_t after_seq = 0;  // the `next` of the page before
};

// From RFC 3339.
std::optional<std::int64_t> parse_time_ms(const std::string& text);

// One page: {"events", "next", "droppedUntil"}, as docs/commands.md describes it. Its cost does not grow with the
// journal, so it may have no events and still a `next`. Of the world, the head's state is only used to find grants.
json::object history_page(const World& world, const SpanQuery& query, const EventSource& events,
                          std::uint64_t last_seq);

// Cuts one object's history down to the span.
void keep_span(json::object& history, const Span& span);

// Takes out the statuses and drift that a page repeats, since it cannot know what the page before it had.
void drop_repeats(json::array& events);

// Gives each write an `outcome`, from the events that follow it.
void add_outcomes(json::array& events);

}  // namespace kedge
