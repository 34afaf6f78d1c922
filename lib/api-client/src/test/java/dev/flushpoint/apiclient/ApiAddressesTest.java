package dev.flushpoint.apiclient;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ApiAddressesTest {
    private static final String CLUSTER_IP = "198.19.0.1:443";

    @TempDir
    Path folder;

    private static List<EndpointSlice> servers(String... ips) {
        return List.of(new EndpointSliceBuilder()
                .addNewPort()
                .withName("https")
                .withPort(6443)
                .endPort()
                .withEndpoints(Stream.of(ips)
                        .map(ip -> new EndpointBuilder().withAddresses(ip).build())
                        .toList())
                .build());
    }

    private ApiAddresses addresses() {
        return new ApiAddresses(CLUSTER_IP, folder.resolve("servers"));
    }

    @Test
    void triesEveryServerBeforeTheClusterIp() {
        ApiAddresses addresses = addresses();
        addresses.learn(servers("192.0.2.1", "2001:db8::1"));

        ApiAddresses.Cursor cursor = addresses.cursor();
        List<String> tried = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            tried.add(cursor.current());
            assertThat(cursor.moveOnFrom(tried.getLast())).isTrue();
            assertThat(cursor.moveOnFrom(tried.getLast())).isFalse();
        }

        assertThat(tried.subList(0, 2)).containsExactlyInAnyOrder("192.0.2.1:6443", "[2001:db8::1]:6443");
        assertThat(tried.subList(2, 4)).containsExactly(CLUSTER_IP, tried.getFirst());
    }

    @Test
    void remembersTheServersAcrossARestartAndAnEmptyAnswer() {
        addresses().learn(servers("192.0.2.1"));
        addresses().learn(servers());

        assertThat(addresses().cursor().current()).isEqualTo("192.0.2.1:6443");
    }

    @Test
    void ignoresADamagedFile() throws IOException {
        Files.writeString(folder.resolve("servers"), "192.0.\nexample.com/x");

        assertThat(addresses().cursor().current()).isEqualTo(CLUSTER_IP);
    }
}
