#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/json.h"

namespace kedge {

// A CEL expression as a tree.
struct Expression {
  enum class Form {
    kLiteral,
    kName,
    kSelect,  // the field `text` of the operand
    kCall,    // an operator or a function; a method's receiver is its first operand
  };

  bool operator==(const Expression&) const = default;

  Form form = Form::kLiteral;
  std::string text;  // "[]" indexes, "[,]" makes a list, and "?:" chooses
  json::value literal;
  std::vector<Expression> operands;
};

// Its words, signs and literals, without white space and comments.
std::vector<std::string> tokens_of_expression(std::string_view text);

// Nothing if it is malformed or very long, or has syntax beyond names, literals, lists, operators and calls.
std::optional<Expression> parse_expression(std::string_view text);

// True only if `conclusion` holds wherever `premise` does, as far as their && and || show.
bool implies(const Expression& premise, const Expression& conclusion);

// Whether it compares an object with its earlier self, and so says nothing about one object alone.
bool uses_old_self(std::string_view text);

}  // namespace kedge
