kedge_library(kedge_auth . kedge_net Boost::json OpenSSL::Crypto fmt::fmt)
