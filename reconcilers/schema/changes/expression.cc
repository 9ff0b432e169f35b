#include "reconcilers/schema/changes/expression.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace kedge {
namespace {

// It also bounds how deep the parser and the evaluator go.
constexpr std::size_t kMostTokens = 500;

std::optional<json::value> string_literal(std::string_view token) {
  constexpr std::string_view kEscapes = "\\'\"nrt";
  constexpr std::string_view kMeanings = "\\'\"\n\r\t";
  const bool is_raw = token.front() != token.back();
  token = token.substr(is_raw ? 2 : 1, token.size() - (is_raw ? 3 : 2));
  json::string text;
  for (std::size_t i = 0; i < token.size(); ++i) {
    if (is_raw || token[i] != '\\') {
      text.push_back(token[i]);
    } else if (const auto escape = kEscapes.find(token[++i]); escape != std::string_view::npos) {
      text.push_back(kMeanings[escape]);
    } else {
      return std::nullopt;
    }
  }
  return std::optional<json::value>(std::in_place, std::move(text));
}

class ExpressionParser {
 public:
  explicit ExpressionParser(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {}

  std::optional<Expression> whole() {
    auto expression = choice();
    if (failed_ || next_ != tokens_.size()) return std::nullopt;
    return expression;
  }

 private:
  using enum Expression::Form;

  static Expression call(std::string name, auto... operands) {
    Expression expression{.form = Expression::Form::kCall, .text = std::move(name)};
    (expression.operands.push_back(std::move(operands)), ...);
    return expression;
  }

  bool accept(std::string_view token) {
    const bool is_next = !failed_ && next_ < tokens_.size() && tokens_[next_] == token;
    if (is_next) ++next_;
    return is_next;
  }
  void expect(std::string_view token) { failed_ = !accept(token); }
  std::string take() {
    failed_ = failed_ || next_ == tokens_.size();
    return failed_ ? "?" : tokens_[next_++];
  }

  Expression choice() {
    auto condition = binary(0);
    if (!accept("?")) return condition;
    auto first = binary(0);
    expect(":");
    return call("?:", std::move(condition), std::move(first), choice());
  }

  Expression binary(std::size_t level) {
    static const std::array<std::vector<std::string>, 5> kLoosestFirst = {
        {{"||"}, {"&&"}, {"==", "!=", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*", "/", "%"}}};
    if (level == kLoosestFirst.size()) return unary();
    const auto& signs = kLoosestFirst.at(level);
    auto left = binary(level + 1);
    for (;;) {
      const auto sign = std::ranges::find_if(signs, [&](const auto& each) { return accept(each); });
      if (sign == signs.end()) return left;
      left = call(*sign, std::move(left), binary(level + 1));
    }
  }

  Expression unary() {
    if (accept("!")) return call("!", unary());
    if (accept("-")) return call("-", Expression{.literal = 0}, unary());
    auto operand = primary();
    for (;;) {
      if (accept("[")) {
        operand = call("[]", std::move(operand), choice());
        expect("]");
      } else if (accept(".")) {
        auto name = take();
        operand = call(std::move(name), std::move(operand));
        accept("(") ? add_operands(operand, ")") : void(operand.form = kSelect);
      } else {
        return operand;
      }
    }
  }

  Expression primary() {
    static const RE2 kWord(R"([A-Za-z_]\w*)");
    const auto token = take();
    if (token == "(") {
      auto inner = choice();
      expect(")");
      return inner;
    }
    const bool is_text = token.size() > 1 && (token.ends_with('\'') || token.ends_with('"'));
    if (auto literal = is_text ? string_literal(token) : parse_json(token)) return {.literal = std::move(*literal)};
    auto expression = call(token == "[" ? "[,]" : token);
    if (token == "[") {
      add_operands(expression, "]");
    } else if (!RE2::FullMatch(token, kWord)) {
      failed_ = true;
    } else {
      accept("(") ? add_operands(expression, ")") : void(expression.form = kName);
    }
    return expression;
  }

  void add_operands(Expression& expression, std::string_view closer) {
    if (accept(closer)) return;
    expression.operands.push_back(choice());
    while (accept(",")) expression.operands.push_back(choice());
    expect(closer);
  }

  std::vector<std::string> tokens_;
  std::size_t next_ = 0;
  bool failed_ = false;
};

// The operands of a chain of one operator.
std::vector<const Expression*> links_of(const Expression& chain, std::string_view sign) {
  if (chain.form != Expression::Form::kCall || chain.text != sign) return {&chain};
  auto links = links_of(chain.operands.at(0), sign);
  std::ranges::copy(links_of(chain.operands.at(1), sign), std::back_inserter(links));
  return links;
}

}  // namespace

std::vector<std::string> tokens_of_expression(std::string_view text) {
  static const RE2 kToken(
      R"re((?:\s|//.*)*([rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?\w*|\w+|[=!<>]=|&&|\|\||\S))re");
  std::vector<std::string> tokens;
  re2::StringPiece rest(text);
  for (std::string token; RE2::Consume(&rest, kToken, &token);) tokens.push_back(token);
  return tokens;
}

std::optional<Expression> parse_expression(std::string_view text) {
  auto tokens = tokens_of_expression(text);
  if (tokens.size() > kMostTokens) return std::nullopt;
  return ExpressionParser(std::move(tokens)).whole();
}

bool implies(const Expression& premise, const Expression& conclusion) {
  const auto follows = [&](const Expression* part) { return implies(premise, *part); };
  const auto leads = [&](const Expression* part) { return implies(*part, conclusion); };
  if (const auto cases = links_of(premise, "||"); cases.size() > 1) return std::ranges::all_of(cases, leads);
  if (const auto needs = links_of(conclusion, "&&"); needs.size() > 1) return std::ranges::all_of(needs, follows);
  // Going down one side only keeps the work small. The other is searched for an equal part.
  const auto facts = links_of(premise, "&&");
  const auto ways = links_of(conclusion, "||");
  if (ways.size() == 1) return facts.size() > 1 ? std::ranges::any_of(facts, leads) : premise == conclusion;
  return std::ranges::any_of(ways, follows) ||
         std::ranges::any_of(facts, [&](const Expression* fact) { return *fact == conclusion; });
}

bool uses_old_self(std::string_view text) { return std::ranges::count(tokens_of_expression(text), "oldSelf") > 0; }

}  // namespace kedge
