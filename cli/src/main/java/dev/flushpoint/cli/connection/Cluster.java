package dev.flushpoint.cli.connection;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import okhttp3.HttpUrl;

/** A kubeconfig's cluster: where the server is, how to get there, and which certificate it must show. */
final class Cluster {
    private static final String AUTHORITY = "certificate-authority";
    private static final String INSECURE = "insecure-skip-tls-verify";
    private static final String SERVER_NAME = "tls-server-name";

    private final Fields fields;
    private final HttpUrl url;
    private final Optional<byte[]> authority;

    Cluster(Fields fields) {
        fields.allowOnly(
                "server",
                SERVER_NAME,
                INSECURE,
                AUTHORITY,
                AUTHORITY + "-data",
                "proxy-url",
                "disable-compression",
                "extensions");
        this.fields = fields;
        String server = fields.text("server");
        // kubectl takes an address with no scheme for plain HTTP, and then drops the credentials.
        HttpUrl parsed = server.matches("(?i)https?://[^/@?#\\\\\\s]+(/[^?#\\\\\\s]*)?") ? HttpUrl.parse(server) : null;
        if (parsed == null) {
            throw fields.refusal("server", "must have the form https://HOST[:PORT][/PATH]");
        }
        url = parsed;
        authority = fields.fileOrData(AUTHORITY);
    }

    HttpUrl url() {
        return url;
    }

    /** The name that is sent in the TLS handshake, and that the certificate must have. */
    String serverName() {
        return fields.has(SERVER_NAME) ? fields.text(SERVER_NAME) : url.host();
    }

    boolean compresses() {
        return !fields.flag("disable-compression");
    }

    Optional<ProxyServer> proxy() {
        return ProxyServer.of(fields, url);
    }

    ServerTrust trust() {
        String field = fields.fileOrDataName(AUTHORITY);
        if (fields.flag(INSECURE)) {
            if (authority.isPresent()) {
                throw fields.refusal(INSECURE, "cannot stand beside %s. Remove one".formatted(field));
            }
            return ServerTrust.any();
        }
        try {
            List<X509Certificate> roots =
                    authority.isPresent() ? Pem.certificates(authority.get()) : ServerTrust.systemRoots();
            return ServerTrust.of(roots);
        } catch (GeneralSecurityException e) {
            throw fields.refusal(
                    field,
                    authority.isPresent()
                            ? "holds no certificate in PEM form"
                            : "is needed, since this machine has no root certificates");
        }
    }

    /** What provideClusterInfo gives to an exec plugin. */
    ObjectNode forExecPlugin() {
        ObjectNode info = JsonNodeFactory.instance.objectNode();
        for (String name : List.of("server", SERVER_NAME, INSECURE, "proxy-url", "disable-compression")) {
            if (fields.has(name) && (fields.node().path(name).isTextual() || fields.flag(name))) {
                info.set(name, fields.node().path(name));
            }
        }
        authority.ifPresent(
                pem -> info.put(AUTHORITY + "-data", Base64.getEncoder().encodeToString(pem)));
        info.putNull("config");
        for (Fields extension : fields.mappings("extensions")) {
            if (extension.text("name").equals("client.authentication.k8s.io/exec")) {
                info.set("config", extension.node().get("extension"));
            }
        }
        return info;
    }
}
