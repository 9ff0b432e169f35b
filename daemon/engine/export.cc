#include "daemon/engine/export.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <map>

#include "reconcilers/core/object.h"
#include "reconcilers/schema/allowance.h"
#include "reconcilers/schema/text.h"
#include "store/chain.h"

namespace kedge {
namespace {

using Keys = std::set<std::string>;
using Taken = std::expected<void, std::string>;

constexpr std::int64_t kExportVersion = 1;

json::value json_of(const google::protobuf::Message& message) {
  std::string text;
  std::ignore = google::protobuf::util::MessageToJsonString(message, &text);
  return parse_json(text).value_or(json::value());
}

Taken read_message(const json::value& value, google::protobuf::Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(to_text(value), &message);
  return status.ok() ? Taken() : std::unexpected(status.message().as_string());
}

// Every tie that an object has ever had, to another's key or to a claim.
class Ties {
 public:
  void add(const std::string& key, const auto& source, const pb::Findings& findings) {
    auto& needs = needs_[key];
    for (const auto& target : source.references()) tie(key, target);
    for (const auto* claims : {&source.claims(), &findings.claims()}) {
      for (const auto& claim : *claims) {
        needs.insert(claim);
        needs_[claim].insert(key);
      }
    }
    // A policy's writes follow from all of its grants.
    if (!findings.target().empty()) {
      tie(key, findings.target());
      needs_[findings.target()].insert(key);
    }
  }

  bool knows(const std::string& key) const { return needs_.contains(key); }

  // Those that refer to a subject count too, since its deletion waits for them.
  Keys around(const Keys& subjects) {
    std::vector<std::string> open(subjects.begin(), subjects.end());
    for (const auto& key : subjects) {
      std::ranges::copy(referrers_[key], std::back_inserter(open));
      for (const auto& claim : needs_[key]) {
        if (needs_[claim].contains(key)) std::ranges::copy(referrers_[claim], std::back_inserter(open));
      }
    }
    Keys found;
    while (!open.empty()) {
      const auto [key, is_new] = found.insert(std::move(open.back()));
      open.pop_back();
      if (is_new) std::ranges::copy(needs_[*key], std::back_inserter(open));
    }
    return found;
  }

 private:
  void tie(const std::string& key, const std::string& target) {
    needs_[key].insert(target);
    referrers_[target].insert(key);
  }

  std::map<std::string, Keys> needs_;
  std::map<std::string, Keys> referrers_;
};

std::expected<Keys, std::string> keys_around(const State& checkpoint, const EventSource& events, const Keys& subjects) {
  if (subjects.empty()) return {};
  Ties ties;
  checkpoint.objects("", [&](const pb::ObjectState& object) { ties.add(object.key(), object, object.findings()); });
  const auto add = [&](const pb::Event& event) {
    ties.add(event.key(), event.applied(), event.decided().findings());
    return true;
  };
  events(add, 0);
  for (const auto& key : subjects) {
    if (!ties.knows(key)) return std::unexpected("the journal has never heard of " + title_of(key));
  }
  return ties.around(subjects);
}

class ExportReader {
 public:
  Taken take(const json::object& line) {
    if (has_ended_) return std::unexpected("it follows the export's last line");
    if (!std::exchange(has_begun_, true)) return begin(line);
    if (const auto* event = find(line, "event")) return take_event(*event);
    if (const auto* object = find(line, "object")) return take_object(*object);
    if (const auto* checkpoint = find(line, "checkpoint")) {
      pb::Checkpoint message;
      auto taken = read_message(*checkpoint, message);
      result->tables.put(pb::META, std::string(kCheckpointRow), message.SerializeAsString());
      return taken;
    }
    const auto bytes = line.contains("text") ? text_at(line, "text") : from_base64(text_at(line, "base64"));
    if (line.contains("body") && bytes) {
      if (to_base64(result->tables.put_body(*bytes)) == text_at(line, "body")) return {};
      return std::unexpected("the body does not match its hash");
    }
    if (line.contains("row") && bytes) {
      result->tables.put(pb::CHECKPOINT, checkpoint_key(pb::META, text_at(line, "row")), bytes);
      return {};
    }
    has_ended_ = line.contains("end");
    if (!has_ended_) return std::unexpected("an export has no such line");
    if (to_text(line.at("end")) == std::to_string(result->events.size())) return {};
    return std::unexpected(
        fmt::format("there are {} events, which is not what this line counts", result->events.size()));
  }

  bool has_ended() const { return has_ended_; }

  std::unique_ptr<Export> result = std::make_unique<Export>();

 private:
  Taken begin(const json::object& line) const {
    const auto* version = find(line, "kedgeExport");
    if (!version) return std::unexpected("it is not the output of `kedge journal export`");
    if (version->is_int64() && version->get_int64() > kExportVersion)
      return std::unexpected("it was written by a newer kedge");
    if (*version != kExportVersion) return std::unexpected(fmt::format("kedgeExport must be {}", kExportVersion));
    for (const auto& key : array_of(find(line, "objects"))) result->subjects.insert(text_of(&key));
    return {};
  }

  Taken check_bodies(const std::vector<std::string>& hashes, const std::string& manifest) const {
    for (const auto& hash : hashes) {
      if (!result->tables.get(pb::BODIES, hash))
        return std::unexpected("no line before it has the body " + to_base64(hash));
    }
    if (manifest.empty()) return {};
    const auto body = result->tables.parsed_body(manifest);
    const auto* metadata = find(*body, "metadata");
    if (!metadata || !metadata->is_object())
      return std::unexpected("the body " + to_base64(manifest) + " is no manifest");
    return {};
  }

  Taken take_event(const json::value& value) const {
    auto& events = result->events;
    auto& event = events.emplace_back();
    if (auto taken = read_message(value, event); !taken) return taken;
    const auto& before = events.size() > 1 ? events.end()[-2] : pb::Event::default_instance();
    const bool is_linked = event.seq() == before.seq() + 1 && !before.chain().empty() && !event.chain().empty();
    if (is_linked && event.chain() != next_link(before.chain(), event))
      return std::unexpected(fmt::format("event {} does not match its hash", event.seq()));
    return check_bodies(bodies_of(event), event.applied().manifest());
  }

  // Its links follow from it.
  Taken take_object(const json::value& value) const {
    pb::ObjectState object;
    if (auto taken = read_message(value, object); !taken) return taken;
    State alone;
    alone.replace_object(nullptr, &object);
    const auto rows = alone.take_rows();
    for (const auto table : {pb::OBJECTS, pb::LINKS}) {
      for (const auto& [key, row] : rows->at(table))
        result->tables.put(pb::CHECKPOINT, checkpoint_key(table, key), row);
    }
    return check_bodies(bodies_of(object), object.manifest());
  }

  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace

Taken write_export(const Tables& stored, const EventSource& events, const Keys& subjects,
                   const std::function<void(const std::string& line)>& print) {
  const CheckpointTables tables(stored);
  const State checkpoint(&tables);
  const auto keys = keys_around(checkpoint, events, subjects);
  if (!keys) return std::unexpected(keys.error());
  const auto is_wanted = [&](const std::string& key) { return subjects.empty() || key.empty() || keys->contains(key); };
  const auto put = [&](const json::object& line) { print(to_text(line)); };
  const auto put_bytes = [&](json::object line, std::string_view bytes) {
    const bool is_text = line.contains("body") && is_utf8(bytes);
    line[is_text ? "text" : "base64"] = is_text ? std::string(bytes) : to_base64(bytes);
    put(line);
  };
  Keys written;
  const auto put_with_bodies = [&](const char* name, const auto& message) {
    for (const auto& hash : bodies_of(message)) {
      if (written.insert(hash).second) put_bytes({{"body", to_base64(hash)}}, checkpoint.body(hash));
    }
    put({{name, json_of(message)}});
  };

  put({{"kedgeExport", kExportVersion}, {"objects", json::array(subjects.begin(), subjects.end())}});
  if (checkpoint.head().seq() != 0) put({{"checkpoint", json_of(checkpoint_of(stored))}});
  checkpoint.scan(pb::META, "", [&](std::string_view key, std::string_view value) {
    put_bytes({{"row", key}}, value);
    return true;
  });
  checkpoint.objects("", [&](const pb::ObjectState& object) {
    if (is_wanted(object.key())) put_with_bodies("object", object);
  });
  std::uint64_t count = 0;
  const auto put_event = [&](const pb::Event& event) {
    if (event.has_listed() ? subjects.empty() : is_wanted(event.key())) {
      put_with_bodies("event", event);
      ++count;
    }
    return true;
  };
  events(put_event, 0);
  put({{"end", count}});
  return {};
}

std::expected<std::unique_ptr<Export>, std::string> read_export(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  ExportReader reader;
  std::size_t number = 0;
  while (!text.empty()) {
    const auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    ++number;
    if (trim(line).empty()) continue;
    if (has_more_values(line, limits::kAnswerValues))
      return std::unexpected(fmt::format("{}: the line holds more than {} values", number, limits::kAnswerValues));
    const auto object = parse_object(line);
    const auto taken = object ? reader.take(*object) : std::unexpected("it is not one whole JSON object in UTF-8");
    if (!taken) return std::unexpected(fmt::format("{}: {}", number, taken.error()));
  }
  if (number == 0) return std::unexpected("1: the file is empty");
  if (!reader.has_ended()) return std::unexpected(fmt::format("{}: the export is cut off", number));
  return std::move(reader.result);
}

}  // namespace kedge
