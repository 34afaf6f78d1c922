package dev.flushpoint.cli.connection;

import static org.assertj.core.api.Assertions.assertThat;

import okhttp3.HttpUrl;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProxyServerTest {
    /** The last column is the answer of Go's httpproxy package, which kubectl uses. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        localhost:6443 | ''                  | true
        127.0.0.2      | ''                  | true
        [::1]          | ''                  | true
        api.test       | ''                  | false
        api.test       | '*'                 | true
        api.test       | 'a, API.test'       | true
        api.test       | 'test'              | true
        api.test       | '.test'             | true
        api.test       | '*.test'            | true
        api.test       | '.api.test'         | false
        api.test       | 'pi.test'           | false
        api.test       | 'api.test:443'      | true
        api.test:6443  | 'api.test:443'      | false
        api.test       | '0.0.0.0/0'         | false
        192.0.2.9      | '192.0.2.9'         | true
        192.0.2.9      | '.2.9'              | false
        192.0.2.9      | '192.0.2.8/31'      | true
        192.0.2.9      | '192.0.2.8/32'      | false
        192.0.2.9      | '::/0'              | false
        [2001:db8::1]  | '2001:db8:0::1'     | true
        [2001:db8::1]  | '[2001:db8::1]:443' | true
        [2001:db8::1]  | '2001:db8::/32'     | true
        """)
    void readsNoProxyAsKubectlDoes(String server, String noProxy, boolean exempt) {
        assertThat(ProxyServer.isExempt(HttpUrl.get("https://" + server), noProxy))
                .isEqualTo(exempt);
    }
}
