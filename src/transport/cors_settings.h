#pragma once

#include <string>
#include <vector>

namespace portico::transport {

/// Which web pages may use the server, beside its own.
struct CorsSettings {
  std::vector<std::string> origins;  ///< As `parse_origin` gives them.
  std::string methods;               ///< As the header lists them. Empty allows whichever a page asks for.
  std::string headers;               ///< Likewise.
  bool allows_credentials = false;
  bool refuses_others = false;  ///< Otherwise their requests run, and only the browser withholds the replies.
};

}  // namespace portico::transport
