#pragma once

#include <string>

#include "common/http/client.h"
#include "common/store/credentials.h"

namespace podprof::store {

// Signs a request to S3 with Signature Version 4, covering its body and every header that it has so far.
void sign(http::Request& request, const std::string& host, const std::string& region,
          const Credentials& credentials, kube::Time time);

}  // namespace podprof::store
