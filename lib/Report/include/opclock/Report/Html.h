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

} // namespace opclock::report

#endif
