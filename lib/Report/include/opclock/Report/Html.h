#ifndef OPCLOCK_REPORT_HTML_H
#define OPCLOCK_REPORT_HTML_H

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace opclock::report {

/// `text`, made printable, for an element's content or a quoted attribute.
std::string escapeHtml(std::string_view text);

/// The same JSON value, written so that it can't end the <script> element that
/// holds it.
std::string jsonForScript(std::string_view json);

/// `page` with each "{{NAME}}" replaced by its value, as it is. Values are not
/// searched, so a user's "{{...}}" stays text.
std::string fillTemplate(
    std::string_view page,
    std::initializer_list<std::pair<std::string_view, std::string_view>>
        values);

/// The parts that are a page's own. Only `title` and `json` may hold a user's
/// text; the others are source files, embedded by `opclock_embed`.
struct Page {
  std::string_view title;
  std::string_view style;
  std::string_view body;
  /// The script finds it in `data`.
  std::string_view json;
  std::string_view script;
};

/// One file that needs no network, and may use none. Before the page's style
/// and script come web/base.css and web/base.js: light and dark colours,
/// `element`, `meter`, `setUpThemeButton` and `SortableTable`.
std::string renderPage(const Page &page);

} // namespace opclock::report

#endif
