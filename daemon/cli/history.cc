#include "daemon/cli/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>

#include "daemon/api/names.h"
#include "daemon/cli/client.h"
#include "daemon/cli/export_file.h"
#include "daemon/cli/output.h"
#include "daemon/engine/history.h"
#include "daemon/engine/history_span.h"
#include "daemon/engine/replay.h"
#include "daemon/shell/settings.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using History = std::expected<json::object, std::string>;

// A date, a time of day or both, in the local zone.
struct LocalTime {
  std::tm parts{};
  bool has_date = false;
  bool has_clock = false;

  std::int64_t ms(int days_later = 0) const {
    auto moved = parts;
    moved.tm_mday += days_later;
    moved.tm_isdst = -1;
    return std::int64_t{std::mktime(&moved)} * 1000;
  }

  // The last time that the clock read so.
  std::int64_t last_by(std::int64_t time_ms) const {
    auto that_day = *this;
    const std::time_t time = time_ms / 1000;
    localtime_r(&time, &that_day.parts);
    that_day.parts.tm_hour = parts.tm_hour;
    that_day.parts.tm_min = parts.tm_min;
    that_day.parts.tm_sec = parts.tm_sec;
    return that_day.ms(that_day.ms() > time_ms ? -1 : 0);
  }
};

std::optional<LocalTime> parse_local_time(const std::string& text) {
  for (const std::string format : {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T", "%R", "%T"}) {
    LocalTime local{.has_date = format.starts_with("%F"), .has_clock = format != "%F"};
    const char* end = strptime(text.c_str(), format.c_str(), &local.parts);
    if (end == nullptr || *end != '\0') continue;
    auto normal = local.parts;
    if (local.has_date && (timegm(&normal) < 0 || normal.tm_mday != local.parts.tm_mday)) break;  // 30 February
    return local;
  }
  return std::nullopt;
}

std::expected<Span, std::string> span_of(const HistoryFlags& flags) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::int64_t now_ms = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  const auto since = parse_local_time(flags.since);
  const auto until = parse_local_time(flags.until);
  Span span;
  for (const auto& [flag, text, local, end] : {std::tuple("--since", flags.since, since, &span.since_ms),
                                               std::tuple("--until", flags.until, until, &span.until_ms)}) {
    if (text.empty()) continue;
    auto time_ms = parse_time_ms(text);
    if (local) time_ms = local->has_date ? local->ms() : local->last_by(now_ms);
    if (const auto ago_ms = parse_duration_ms(text)) time_ms = now_ms - *ago_ms;
    if (!time_ms) {
      return std::unexpected(fmt::format(
          "{}: {} is neither a duration such as 12h, nor a time such as 22:00, 2030-01-31 or 2030-01-31T22:00:00Z",
          flag, quote(text)));
    }
    *end = std::max<std::int64_t>(0, *time_ms);
  }
  if (until && !until->has_clock) span.until_ms = until->ms(1) - 1;
  // A time of day has many dates, so it takes the one that fits the other end.
  if (span.since_ms > span.until_ms && until && !until->has_date) {
    constexpr std::int64_t kLongestDayMs = std::int64_t{25} * 3'600'000;
    span.until_ms = until->last_by(span.until_ms + kLongestDayMs);
  } else if (span.since_ms > span.until_ms && since && !since->has_date) {
    span.since_ms = since->last_by(span.until_ms);
  }
  if (span.since_ms > span.until_ms) return std::unexpected("--since is later than --until");
  return span;
}

json::object span_view(const Span& span) {
  json::object view;
  if (span.since_ms != 0) view["since"] = time_text(span.since_ms, true);
  if (span.until_ms != kNever) view["until"] = time_text(span.until_ms, true);
  return view;
}

History join_pages(const std::function<History(std::uint64_t after_seq)>& page_after) {
  json::object whole;
  json::array events;
  for (std::uint64_t after_seq = 0;;) {
    const auto page = page_after(after_seq);
    if (!page) return page;
    for (const auto& event : array_of(find(*page, "events"))) events.push_back(event);
    if (const auto* dropped = find(*page, "droppedUntil")) whole["droppedUntil"] = *dropped;
    if (!page->contains("next")) break;
    after_seq = page->at("next").to_number<std::uint64_t>();
  }
  drop_repeats(events);
  add_outcomes(events);
  whole["events"] = std::move(events);
  return whole;
}

History history_from_daemon(const Arguments& arguments, const Span& span) {
  Client client(arguments);
  std::map<std::string, std::string> parameters = {
      {"kind", arguments.kind}, {"name", arguments.name}, {"namespace", arguments.space}};
  for (const auto& end : span_view(span)) parameters[std::string(end.key())] = text_of(&end.value());
  const auto ask = [&]() -> History {
    auto answer = client.get("history", parameters);
    if (!answer) return std::unexpected(answer.error().message);
    return std::move(*answer);
  };
  if (!arguments.name.empty()) return ask();
  parameters["all"] = "true";
  return join_pages([&](std::uint64_t after_seq) {
    parameters["after"] = std::to_string(after_seq);
    return ask();
  });
}

// A span finds the policies of its grants by the links of the head's state, which an export does not hold.
void link_grants(const Export& file, State& state) {
  const auto link = [&](const std::string& key, const pb::Findings& findings) {
    if (findings.target().empty()) return;
    pb::ObjectState grant;
    grant.set_key(key);
    grant.mutable_findings()->set_target(findings.target());
    state.replace_object(nullptr, &grant);
  };
  const CheckpointTables checkpoint(file.tables);
  State(&checkpoint).objects("", [&](const pb::ObjectState& object) { link(object.key(), object.findings()); });
  for (const auto& event : file.events) link(event.key(), event.decided().findings());
}

History span_from_file(const Arguments& arguments, const Span& span, const World& world, const Export& file) {
  SpanQuery query{.span = span, .space = arguments.space};
  if (!arguments.kind.empty()) {
    const auto kind = kind_named(world.catalog, arguments.kind);
    if (!kind) return std::unexpected(kind.error());
    query.kind = *kind;
  }
  const EventSource events = [&](const Journal::VisitEvent& visit, std::uint64_t first_seq) {
    auto event = std::ranges::lower_bound(file.events, first_seq, {}, &pb::Event::seq);
    while (event != file.events.end() && visit(*event)) ++event;
  };
  State linked(&file.tables);
  link_grants(file, linked);
  if (!file.subjects.empty())
    print_progress(fmt::format("{} was exported for some objects only.", arguments.export_file));
  return join_pages([&](std::uint64_t after_seq) -> History {
    query.after_seq = after_seq;
    return history_page({linked, world.catalog, world.settings}, query, events,
                        file.events.empty() ? 0 : file.events.back().seq());
  });
}

History history_from_file(const Arguments& arguments, const Span& span) {
  const auto file = load_export(arguments.export_file);
  if (!file) return std::unexpected(file.error());
  const auto& tables = (*file)->tables;
  const CheckpointTables checkpoint(tables);
  auto started = State(&checkpoint).started();
  for (const auto& event : (*file)->events) {
    if (event.has_started()) started = event.started();
  }
  const auto catalog = catalog_of(started);
  const World world{tables, catalog, started.settings()};
  if (arguments.name.empty()) return span_from_file(arguments, span, world, **file);
  const auto key = key_from(catalog, arguments.kind, arguments.space, arguments.name);
  if (!key) return std::unexpected(key.error());
  const auto events_of = [&](std::string_view of, const Journal::VisitEvent& visit) {
    for (const auto& event : (*file)->events) {
      if (event.key() == of && !visit(event)) return;
    }
  };
  auto found = history_of(world, *key, events_of);
  if (!found) return std::unexpected(fmt::format("{} has nothing of {}", arguments.export_file, key->title()));
  add_outcomes(found->at("events").get_array());
  keep_span(*found, span);
  return std::move(*found);
}

Colour colour_of(const std::string& type) {
  if (type == "write") return Colour::kCyan;
  if (type == "drift") return Colour::kYellow;
  return type == "apply" ? Colour::kGreen : Colour::kNone;
}

void print_detail(const std::string& text, Colour colour = Colour::kNone) {
  print_line(std::string(47, ' ') + text, colour);
}

void print_event(const json::value& item) {
  const auto& event = object_of(&item);
  const auto type = text_at(event, "type");
  const auto key = key_of(item);
  print_line(fmt::format("{:>6}  {:24}  {:9}  {}{}", to_text(event.at("seq")), text_at(event, "time"), type,
                         key.kind.empty() ? "" : key.title() + ": ", text_at(event, "summary")),
             colour_of(type));
  if (event.contains("source")) {
    const auto revision = text_at(event, "source.revision");
    print_detail(fmt::format("from {} in {}{}{}", text_at(event, "source.file"), text_at(event, "source.folder"),
                             revision.empty() ? "" : ", at revision ", revision));
  }
  for (const auto& change : array_of(find(event, "changes"))) {
    const auto cause = text_in(&change, "cause");
    print_detail(change_text(change) + (cause == text_at(event, "cause") ? "" : "   (" + cause + ")"));
  }
  for (const auto& risk : array_of(find(event, "risks"))) print_detail("! " + text_of(&risk));
  if (event.contains("request"))
    print_detail(fmt::format("> {} {}", text_at(event, "request.method"), text_at(event, "request.url")));
}

// Across objects, calls and the statuses on the way to a result would bury what changed.
bool is_routine(const json::object& event) {
  const auto type = text_at(event, "type");
  const auto why = text_at(event, "reason");
  return type == "read" || type == "answer" || why == reason::kUpToDate || why == reason::kUpdating ||
         why == reason::kDeleting || why == reason::kPending || why == reason::kDependencyNotReady;
}

void print_span(const json::array& events) {
  std::size_t writes = 0;
  std::map<std::string, std::size_t> results;
  for (const auto& item : events) {
    const auto& event = object_of(&item);
    if (!is_routine(event)) print_event(item);
    if (!event.contains("outcome")) continue;
    const auto result = text_at(event, "outcome.result");
    print_detail(fmt::format("= {} ({})", result, text_at(event, "outcome.message")),
                 result == "failed" ? Colour::kRed : Colour::kNone);
    ++writes;
    ++results[result];
  }
  auto tally = count_of(writes, "write");
  const char* separator = ": ";
  for (const auto& [result, count] : results)
    tally += fmt::format("{}{} {}", std::exchange(separator, ", "), count, result);
  print_line(tally + ".");
}

}  // namespace

int run_history(const Arguments& arguments, const HistoryFlags& flags) {
  const auto span = span_of(flags);
  if (!span) {
    fail(span.error());
    return kMisuse;
  }
  auto history =
      arguments.export_file.empty() ? history_from_daemon(arguments, *span) : history_from_file(arguments, *span);
  if (!history) return fail(history.error());
  for (const auto& end : span_view(*span)) (*history)[end.key()] = end.value();
  if (arguments.name.empty()) (*history)["only"] = {{"kind", arguments.kind}, {"namespace", arguments.space}};
  const auto& events = array_of(find(*history, "events"));
  if (flags.html) {
    const auto page = history_html(*history);
    if (std::fwrite(page.data(), 1, page.size(), stdout) != page.size() || std::fflush(stdout) != 0)
      return fail("cannot write the page to standard output");
  } else if (!arguments.output.empty()) {
    print_data(*history, arguments.output);
  } else if (arguments.name.empty()) {
    print_span(events);
  } else {
    for (const auto& event : events) print_event(event);
  }
  // The lines are in UTC, whatever zone the span was given in.
  if (!flags.html && arguments.output.empty() && (parse_local_time(flags.since) || parse_local_time(flags.until))) {
    print_progress(fmt::format("Times are in UTC. The span is from {} to {}.",
                               span->since_ms == 0 ? "the beginning" : time_text(span->since_ms),
                               span->until_ms == kNever ? "now" : time_text(span->until_ms)));
  }
  // An object's whole history says so in its first line.
  if (history->contains("droppedUntil") && (arguments.name.empty() || !span_view(*span).empty())) {
    print_progress(fmt::format("Retention has dropped the events up to {}, so a part of this span is missing.",
                               text_at(*history, "droppedUntil")));
  }
  return kSuccess;
}

}  // namespace kedge
