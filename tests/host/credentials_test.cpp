#include <cstdlib>
#include <random>
#include <regex>

#include <gmock/gmock.h>

#include <weir/environment.hpp>
#include <weir/pipeline.hpp>
#include <weir/report.hpp>
#include <weir/shell_pipeline.hpp>

#include "host/credentials/masks.hpp"
#include "properties.hpp"

namespace weir::host {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string untagged(std::string_view text) { return without_tags(CredentialMasks{}.masked(text)); }

TEST(Credentials, AreMaskedInEachOfTheirForms) {
  // What is between « and » must go, and all else must stay.
  for (const std::string marked : {
           "PGPASSWORD=«hunter2» psql -h db | wc",
           "PGPASSWORD=«1» psql; MYSQL_PWD='«two words»' mysql",
           "export DB_PASS=\"«a\\\"b»\" && API_TOKEN=«ab'c d'e» run",
           "sh -c 'PGPASSWORD=«x» psql -h db' | sh -c 'get --password=«y»' | grep 'a'",
           "get '--password=«two words»' --token «abc» --api-key '«d e»' -passwd «f» --seed 1",
           "AWS_SECRET_ACCESS_KEY=«wJal/K7MDENG+bPx» STRIPE_KEY=«a1b2c3d4e5f6a7b8c9» run",
           "aws configure set aws_secret_access_key «wJalrXUtnFEMI7MDENGbPx»",
           "aws configure set aws_secret_access_key «hunter2x»; weir time -L password «a1,b2» x",
           "psql postgres://me:«a@b/c»@host/db",
           "mount -o user=me,password=«a,b»,uid=1 'Server=db;Pwd=«x»;Port=1'",
           "curl -H 'Authorization: Bearer «abc.def»' -H \"Authorization: Basic «dTpw==»\" url",
           "curl -H Authorization:«abc» -H 'X-Api-Key: «abc»' -H 'Cookie: «a=1; b=2»' url",
           "curl -H 'PRIVATE-TOKEN: «abc»' --oauth2-bearer «abc» url; echo bearer «xyz»",
           "curl -u me:«pw» url | curl -sS --user 'me:«p w»' url | curl -ume:«pw» url",
           "curl -d '{\"password\":\"«a b»\",\"n\":1}' -d \"{\\\"token\\\": \\\"«c»\\\"}\"",
           "git clone https://me:«p@ss»@host/a https://me:«a/b»@host redis://:«pw»@host:6379",
           "git clone https://«0123456789abcdef0123»@host/a; migrate me:«pw»@tcp(db)/name",
           "wget 'https://host/a?n=1&access_token=«abc»&sig=«a1B2c3D4e5F6g7H8i9%3D»&page=2'",
           "mysql -u me -p«pw» db | sshpass -p «pw» ssh -p 22 host | redis-cli -a «pw» ping",
           "docker login -u me -p «pw» && openssl enc -pass «pass:abc»",
           "use «ghp_0123456789abcdefghij», «AKIAIOSFODNN7EXAMPLE»",
           "or «eyJhbGciOiJIUzI1NiJ9.e30.x».",
           "post https://hooks.slack.com/«services/T0/B0/abc» now",
           "-----BEGIN RSA PRIVATE KEY-----\n«MIIE\nabcd»\n-----END RSA PRIVATE KEY-----",
           "password: «hunter»\ntoken = \"«abc»\"\nALTER ROLE me PASSWORD '«pw»'",
           "db/password:«hunter2»/size:64",
           "get --password \\\n  «abc» | curl \\\n -u \\\n me:«pw» url",
           "smbclient -U me%«pw» share",
           "tool -k «Xk93mPq7Lw2zR8vB» -p«t5GzQ1xNw8Kd3JrV» /p:«b7Wq2Zx9Kf4Tn6Hc» host",
           "sign '«wJ4lrX7tnF3MI/K7MD2NG+bPx5fiCY»' file; psexec.py CORP/me:«hunter2»@target",
           "sqlplus -s scott/«tiger»@db @sql/run.sql; sqlplus 'me/«pw»' >out/log",
           "rman target sys/«a»@one catalog me/«b»@two; sqlldr control=a/b.ctl USERID=me/«pw»",
           "java -Durl=jdbc:oracle:thin:me/«pw»@//host/db",
           "curl -b '«a=1;b=2»' -u me:«pw» url | curl -sLb «session=abc» url",
           "curl 'https://host/?a=1&b=2' -H 'Accept: a; b' -sSfLu me:«pw»",
           "get --password «-abc» --token «-aB3» --secret '«--x y»' --password -passwd «a»",
           "snmpwalk -A «one» -X «two» host; any -u me -p «pw»; lftp -u me,«pw» host",
           "echo «pw» | docker login --password-stdin; printf '%s' '«a b»' | sudo -S ls",
           "htpasswd -b file me «pw» >log; redis-cli AUTH me «pw»",
           "CREATE USER me IDENTIFIED BY '«pw»'",
           "keytool -storepass «pw» | openssl rsa -passin «pass:abc» | npm publish --otp «123456»",
           // These may be ordinary, but a leak is the worse mistake.
           "opt --pass=«inline» --token=«word»",
       }) {
    const std::string text = std::regex_replace(marked, std::regex("«|»"), "");
    EXPECT_EQ(untagged(text), std::regex_replace(marked, std::regex("«[^]*?»"), "REDACTED"));
    const std::string once = CredentialMasks{}.masked(text);
    EXPECT_EQ(CredentialMasks{}.masked(once), once);
  }
}

TEST(Credentials, AreNotSeenInOrdinaryArguments) {
  for (const std::string text : {
           "run seed=1 --key=2 --seed 12345678901234567890 sort -k2 --key 3,3n --session=main",
           "git show 3fc52e1d9c0b8a7f6e5d4c3b2a190817263544ff",
           "sort --key=3fc52e1d9c0b8a7f6e5d4c3b2a190817263544ff",
           "ffmpeg -pass 1 -passlogfile x --two-pass=true --auth none --bypass=cache",
           "llm --max-tokens 100 --max_token=100000 --eos-token=end --tokenizer=bpe --token 5",
           "get --token-file token --password-file=pw --password-stdin --no-password db",
           "PGPASSWORD=$PW get --token \"${TOKEN}\" --secret=$(cat s) --password={pw} PWD=/tmp/a",
           "docker run -u 1000:1000 -p 80:80 app:1@sha256:0123456789abcdef0123 | mysql -p db",
           "ssh -p 22 me@host; scp a me@host:b; git@host:a/b.git https://host:8080/@me/a",
           "BM_Lex/token:64 lex/token:number hash/password:8 Token::parse to:me@example.org",
           "unexpected token: else; password authentication failed; the bearer token is wrong",
           "grep -v 'Cookie:' log | grep 'Bearer ' | grep \"Authorization:\" | grep 'token: ' | wc",
           "sed 's/password=.*/x/' | get --credentials creds.json",
           "sqlplus / as sysdba @sql/run.sql; cc -flto=thin src/a.c",
           "curl -b cookies.txt -o a=b url",
           "run CreateZExtOrBitCast Gemm4x8F32N2K16V2 BM_Sha256HashAvx2/1024 _ZN4weir5Suite3addE",
           "npx npm:left-pad@latest; uses: github.com/a/b:c@4",
           "psql --password -h db; psql --password --host=db; run -pass -verbose; get --token -",
           "psql -U me -p 5432; mysql -u me -p db; sudo -u me mkdir -p dir; curl url | id -u 1:1",
           "echo text | git hash-object --stdin; openssl req -key a.key -keyout b.key",
           "hf_model_loading_benchmark_v2 sk-learn-regression-suite-2 --author=someone",
       }) {
    EXPECT_EQ(untagged(text), text);
  }
}

TEST(Credentials, ThatAreGeneratedAreNearlyAllSeenWithoutAName) {
  const std::string_view signs = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  std::mt19937 chance{7};
  int left = 0;
  for (int tries = 0; tries < 1000; ++tries) {
    std::string secret(32, ' ');
    for (char& sign : secret) sign = signs[chance() % signs.size()];
    left += untagged("tool " + secret).ends_with(secret) ? 1 : 0;
  }
  EXPECT_LT(left, 10);
}

TEST(Credentials, EndWithTheirArgument) {
  const std::vector<std::string> words{"get",         "--password", "a b|c", "--token=d e",      "",
                                       "DB_PASS=f;g", "sh",         "-c",    "PGPASSWORD=h psql"};
  std::vector<std::string> masked = CredentialMasks{}.masked(words);
  for (std::string& word : masked) word = without_tags(word);
  EXPECT_THAT(masked, ElementsAre("get", "--password", "REDACTED", "--token=REDACTED", "",
                                  "DB_PASS=REDACTED", "sh", "-c", "PGPASSWORD=REDACTED psql"));
}

TEST(Credentials, AreFoundAmongAProgramsArguments) {
  std::vector<std::string> masked = CredentialMasks{}.masked(std::vector<std::string>{
      "curl", "-d", "a&b", "-b", "a=1;b=2", "--password", "-x1", "sqlplus", "me/a b@db"});
  for (std::string& word : masked) word = without_tags(word);
  EXPECT_THAT(masked, ElementsAre("curl", "-d", "a&b", "-b", "REDACTED", "--password", "REDACTED",
                                  "sqlplus", "me/REDACTED@db"));
}

TEST(Credentials, KeepApartWhatDifferedAndTogetherWhatDidNot) {
  EXPECT_NE(CredentialMasks{}.masked("--password=a"), CredentialMasks{}.masked("--password=b"));
  EXPECT_EQ(CredentialMasks{}.masked("--password=a"), CredentialMasks{}.masked("--password=a"));
  const CredentialMasks masks;
  std::set<std::string> names;
  for (int at = 0; at < 2000; ++at) names.insert(masks.masked("--pass=p" + std::to_string(at)));
  EXPECT_EQ(names.size(), 2000U);
}

TEST(Credentials, AreMaskedInWhatTheLibraryReturns) {
  const auto expect_masked = [](const Result& result) {
    EXPECT_THAT(to_json(result), AllOf(HasSubstr("REDACTED"), Not(HasSubstr("s3cret"))));
  };
  expect_masked({{}, {measure_shell_pipeline({.command = "TOKEN=s3cret true | cat"}).run}});
  Pipeline pipeline{"load", {.console = false}};
  pipeline.configure("source", "https://me:s3cret@host/a");
  expect_masked(pipeline.result());
  expect_masked(pipeline.finish());
}

TEST(Credentials, AreMaskedWhereverARunRepeatsThem) {
  setenv("CREDENTIALS_TEST_TOKEN", "from-a-variable", 1);
  Result result{
      .runs = {
          {"program", "db/x:hunter", Status::failed, {"hunter and from-a-variable, not hunters"}}}};
  result.runs[0].parameters = {{"x", "hunter"}, {"password", 1234}, {"key", 2}};
  result.runs[0].details["command"] = List{"get", "--password", "hunter"};
  mask_credentials(result);
  unsetenv("CREDENTIALS_TEST_TOKEN");
  const weir::Run& run = result.runs[0];
  EXPECT_EQ(run.name, "db/x:" + run.parameters.at("x").text());
  EXPECT_EQ(without_tags(run.name), "db/x:REDACTED");
  EXPECT_EQ(without_tags(run.notes[0]), "REDACTED and REDACTED, not hunters");
  EXPECT_THAT(run.parameters.at("password").text(), HasSubstr("REDACTED"));
  EXPECT_EQ(run.parameters.at("key").integer(), 2);
  EXPECT_THAT(to_json(result), Not(HasSubstr("\"hunter\"")));
}

TEST(Credentials, LeaveAVerdictThatIsTheSameWord) {
  Result result{.runs = {{"comparison", "opt --pass=slower"}}};
  result.runs[0].details["verdict"] = "slower";
  mask_credentials(result);
  EXPECT_EQ(without_tags(result.runs[0].name), "opt --pass=REDACTED");
  EXPECT_EQ(result.runs[0].details.at("verdict").text(), "slower");
}

TEST(Credentials, NeverChangeTheNumberOfArguments) {
  const std::vector<std::string> pieces{
      "--password", "token", "=",       ":",      " ",      "'",     "\"",      "\\",
      "://",        "@",     "curl",    "-u",     "-p",     "mysql", "sqlplus", "htpasswd",
      "-b",         "echo",  "|passwd", "Bearer", "Cookie", "x1",    "/",       "PRIVATE KEY-----"};
  expect_property([&](const std::vector<std::vector<std::uint8_t>>& choices) {
    std::vector<std::string> words;
    for (const auto& word : choices) {
      words.emplace_back();
      for (const std::uint8_t piece : word) words.back() += pieces[piece % pieces.size()];
    }
    RC_ASSERT(CredentialMasks{}.masked(words).size() == words.size());
  });
}

}  // namespace
}  // namespace weir::host
