// A tag binding has no get, and its name holds two other names: "tagBindings/ESCAPED_PARENT/tagValues/456". Its id here
// is both of those, escaped as one segment.
#include "reconcilers/core/requests.h"
#include "reconcilers/resources/families.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

class TagBindingFamily : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    const auto bound = bound_pair(context);
    const auto parent = text_at(bound, "parent");
    const auto value = text_at(bound, "tagValue");
    if (parent.empty())
      return look.wait({reason::kDeleteFailed, "kedge has never read the binding; delete the object with --abandon"});
    // One of them is yet to be made.
    if (!parent.starts_with("//") || !value.starts_with("tagValues/")) return look.absent();
    auto parameters = search.places.front().parameters;
    parameters["parent"] = parent;
    const auto page = look.fetch_all("list", api_url(context.kind, context.kind.api().list().path(), parameters));
    if (!page) return;
    for (const auto& item : array_of(find(*page, "tagBindings"))) {
      auto binding = object_of(&item);
      if (text_at(binding, "tagValue") != value) continue;
      if (!find(context.object.manifest, "spec.resourceID") || parameters.at("id") == kUnknownId)
        parameters["id"] = escape_for_url(joined({parent, "/", value}));
      binding["parent"] = parent;  // The server has its own spelling.
      context.notes["bound"] = {{"parent", parent}, {"tagValue", value}};
      return look.found(Identity::of(context.kind, std::move(parameters)), std::move(binding));
    }
    look.absent();
  }

  Writes remove(Context& context, const json::object& live) const override {
    const auto name = text_at(live, "name");
    if (!name.starts_with("tagBindings/"))
      return std::unexpected(Obstacle{reason::kDeleteFailed, "the listing gives the binding no name"});
    auto parameters = context.identity.parameters;
    parameters["name"] = name;
    auto intent = delete_intent(context);
    intent.mutable_http()->set_url(api_url(context.kind, "{name}", parameters));
    return Intents{std::move(intent)};
  }

  void status(const Context& /*context*/, const json::object& live, json::object& fields) const override {
    const auto name = text_at(live, "name");
    if (!fields.contains("name")) fields["name"] = name.substr(name.find('/') + 1);
  }

 private:
  // The binding that the object has made or found, so that an edit is refused and does not add a second one.
  static json::object bound_pair(const Context& context) {
    const auto& findings = context.object.state.findings();
    if (context.object.state.has_write() && context.last_intent().purpose() == pb::Intent::CREATE &&
        (context.last.result != Outcome::Result::kFailed || findings.create_sent()))
      return parse_or_empty(context.last_intent().http().body());
    const auto* found = find(context.notes, "bound");
    if (found && findings.seen()) return object_of(found);
    return {{"parent", text_at(context.desired, "spec.parentRef")},
            {"tagValue", text_at(context.desired, "spec.tagValueRef")}};
  }
};

}  // namespace

const Family& tag_binding_family() {
  static const TagBindingFamily kFamily;
  return kFamily;
}

}  // namespace kedge
