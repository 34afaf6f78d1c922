package dev.flushpoint.diagnosis.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TargetTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        web                                    | Service | web                         |      |
        svc/web:http                           | Service | web                         | http |
        shop/web:80                            | Service | web                         | 80   |
        web.shop:8080                          | Name    | web.shop                    | 8080 |
        web.shop.svc.cluster.local.            | Name    | web.shop.svc.cluster.local. |      |
        10.96.4.7:80                           | Address | 10.96.4.7                   | 80   |
        fd00::7                                | Address | fd00::7                     |      |
        http://[fd00::7]:81                    | Address | fd00::7                     | 81   | /
        HTTPS://Shop.Example.com/Cart?a=1#top  | Name    | shop.example.com            | 443  | /Cart?a=1
        shop.example.com/café                  | Name    | shop.example.com            | 80   | /caf%C3%A9
        http://web?a                           | Name    | web                         | 80   | /?a
        """)
    void eachFormIsRead(String text, Target.Form form, String host, String port, String path) {
        Target target = Target.parse(text, null);
        assertThat(target)
                .extracting(
                        Target::form,
                        Target::host,
                        read -> read.port() == null
                                ? null
                                : read.port().getValue().toString(),
                        Target::path)
                .containsExactly(form, host, port, path);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        https://me:secret@shop.example.com/ | password
        grpc://web.shop:80                  | only http and https
        web:70000                           | not from 1 to 65535
        http://web/a/../admin               | without ..
        http://web/a/%2e%2e/admin           | without ..
        http://web/a b                      | percent-encode
        10.96.4.300:80                      | neither a DNS name nor an address
        """)
    void aBadTargetIsRefusedWithTheCause(String text, String cause) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Target.parse(text, null))
                .withMessageContaining(cause)
                .withMessageNotContaining("secret");
    }

    @Test
    void aPathCannotAddAHeader() {
        assertThatIllegalArgumentException().isThrownBy(() -> Target.parse("web", "/ HTTP/1.1\r\nX: y"));
    }
}
