#include <boost/algorithm/string/replace.hpp>

#include "tests/reconcilers/schema/generators/import_fixture.h"

namespace kedge::importing {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class ImportAgain : public Import {
 protected:
  void correct(const std::string& from, const std::string& to) {
    ASSERT_THAT(file, HasSubstr(from));
    boost::replace_first(file, from, to);
  }

  // Returns its notes. A further run has to change nothing.
  std::vector<std::string> again() {
    auto made = imported();
    file = made.text_over(file).value();
    EXPECT_EQ(imported().text_over(file), file);
    return made.notes;
  }

  std::string file = imported().text();
};

TEST_F(ImportAgain, GivesAnUntouchedFileWhatAFirstImportWould) {
  add_field("shade", "{type: boolean}");
  add_field("variety", "{type: string, enum: [APPLE]}");
  unset("schemas.Tree.properties.height");
  again();
  EXPECT_EQ(file, imported().text());
}

TEST_F(ImportAgain, LeavesEvenTheLayoutWhileTheApiIsTheSame) {
  correct("nature: HOLDS_DATA", "nature   : REPLACEABLE");
  boost::replace_all(file, "\n", "\r\n");
  EXPECT_EQ(imported().text_over(file), file);
}

TEST_F(ImportAgain, KeepsWhatWasChangedAddedAndRemoved) {
  correct("nature: HOLDS_DATA", "# It grows back.\nnature: REPLACEABLE  # slowly\ndelete_loses: 'its ' \"fruit #1\"");
  correct(" immutable: true", "");
  correct("spec { name: \"height\" }\n", "spec: < name: 'size', api: 'height' >;\n");
  boost::replace_all(file, "\n", "\r\n");
  add_field("shade", "{type: boolean}");
  again();
  EXPECT_THAT(file, AllOf(HasSubstr("# It grows back.\nnature: REPLACEABLE  # slowly\n"), HasSubstr("\"fruit #1\""),
                          Not(HasSubstr("immutable")), Not(HasSubstr(R"(spec { name: "height")")),
                          HasSubstr("spec { name: 'size' api: 'height' }"), HasSubstr(R"(spec { name: "shade" })")));
}

TEST_F(ImportAgain, MergesTheValuesOfAList) {
  add_field("variety", "{type: string, enum: [APPLE, PEAR, PLUM]}");
  again();
  correct(R"("PEAR")", R"("QUINCE")");
  add_field("variety", "{type: string, enum: [APPLE, PEAR, FIG]}");
  again();
  EXPECT_THAT(file, HasSubstr(R"(values: ["APPLE", "QUINCE", "FIG"])"));
}

TEST_F(ImportAgain, LetsThePersonWinAndSaysSo) {
  correct("type: INT64", "type: NUMBER");
  add_field("height", "{type: integer}");
  EXPECT_THAT(again(), Contains("api.fields[height].type: the import now makes it INT32, but your NUMBER stays"));
  EXPECT_THAT(file, HasSubstr("type: NUMBER"));
}

TEST_F(ImportAgain, RefusesTheFileOfAnotherResource) {
  correct("from trees of", "from hedges of");
  EXPECT_THAT(imported().text_over(file).error(), HasSubstr("imported from hedges of orchard, not from trees"));
}

TEST_F(ImportAgain, RefusesAFileThatItCannotMerge) {
  EXPECT_THAT(imported().text_over("kind: }").error(), testing::StartsWith("1: "));
  EXPECT_THAT(imported().text_over(file.substr(0, file.find("#= "))).error(), HasSubstr("no record"));
  EXPECT_THAT(imported().text_over(file + "#= ?\n").error(), HasSubstr("damaged"));
  correct(R"(spec { name: "height" })", R"(spec { name: "height" protects: true })");
  unset("schemas.Tree.properties.height");
  EXPECT_THAT(imported().text_over(file).error(), HasSubstr("would not load: spec.height"));
}

}  // namespace
}  // namespace kedge::importing
