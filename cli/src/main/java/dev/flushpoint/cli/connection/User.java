package dev.flushpoint.cli.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import okhttp3.Credentials;
import okhttp3.Headers;

/** A kubeconfig's user: its credential, and whom it impersonates. */
final class User {
    private static final String CERTIFICATE = "client-certificate";
    private static final String KEY = "client-key";

    /** Files are read again after this time, since kubelet and others replace them. */
    private static final Duration REREAD = Duration.ofMinutes(1);

    private final Fields fields;
    private final Cluster cluster;

    User(Fields fields, Cluster cluster) {
        fields.allowOnly(
                "token",
                "tokenFile",
                "username",
                "password",
                CERTIFICATE,
                CERTIFICATE + "-data",
                KEY,
                KEY + "-data",
                "exec",
                "auth-provider",
                "as",
                "as-uid",
                "as-groups",
                "as-user-extra",
                "extensions");
        this.fields = fields;
        this.cluster = cluster;
        refuseBoth("token", "username");
        refuseBoth("token", "password");
        refuseBoth("tokenFile", "username");
        refuseBoth("exec", "auth-provider");
    }

    private void refuseBoth(String one, String other) {
        if (fields.has(one) && fields.has(other)) {
            throw fields.refusal(one, "cannot stand beside %s. Remove one".formatted(other));
        }
    }

    Headers impersonation() {
        Headers.Builder headers = new Headers.Builder();
        add(headers, "Impersonate-Uid", "as-uid", fields.has("as-uid") ? List.of(fields.text("as-uid")) : List.of());
        add(headers, "Impersonate-Group", "as-groups", fields.texts("as-groups"));
        Fields extra = fields.mapping("as-user-extra");
        for (String key : extra.names()) {
            // The API server decodes the key as a part of a path.
            String escaped = URLEncoder.encode(key, UTF_8).replace("+", "%20");
            add(headers, "Impersonate-Extra-" + escaped, "as-user-extra", extra.texts(key));
        }
        add(headers, "Impersonate-User", "as", fields.has("as") ? List.of(fields.text("as")) : List.of());
        return headers.build();
    }

    private void add(Headers.Builder headers, String header, String field, List<String> values) {
        for (String value : values) {
            // The API server takes a blank name for no impersonation.
            if (fields.text("as").isBlank()) {
                throw fields.refusal(field, "needs a user's name in the field as");
            }
            headers.addUnsafeNonAscii(header, fields.headerValue(field, value));
        }
    }

    /** Reads the files, or runs the exec plugin, anew. */
    Credential credential() {
        if (!cluster.url().isHttps()) {
            // kubectl sends no credential in clear text.
            return Credential.NONE;
        }
        Optional<ClientCertificate> certificate = certificate();
        Optional<String> authorization = token().or(this::password).or(this::idToken);
        if (authorization.isPresent() || certificate.isPresent()) {
            return new Credential(authorization, certificate, Instant.now().plus(REREAD));
        }
        if (fields.has("exec")) {
            return new ExecPlugin(fields.mapping("exec"), cluster).run();
        }
        throw fields.refusal(
                "token, tokenFile, client-certificate, username or exec",
                "is needed. kubectl would ask for a password here, which the plugin does not do");
    }

    private Optional<ClientCertificate> certificate() {
        return fields.fileOrData(CERTIFICATE)
                .map(chain -> ClientCertificate.of(
                        fields,
                        fields.fileOrDataName(CERTIFICATE),
                        chain,
                        fields.fileOrDataName(KEY),
                        fields.fileOrData(KEY).orElseGet(() -> new byte[0])));
    }

    /** Beside a token, the file wins if it can be read and is not empty. */
    private Optional<String> token() {
        if (fields.has("tokenFile") && (!fields.has("token") || Files.isReadable(fields.path("tokenFile")))) {
            String token = new String(fields.file("tokenFile"), UTF_8).strip();
            if (!token.isEmpty()) {
                return Optional.of("Bearer " + fields.headerValue("tokenFile", token));
            }
            if (!fields.has("token")) {
                throw fields.refusal("tokenFile", "names %s, which is empty".formatted(fields.path("tokenFile")));
            }
        }
        return fields.has("token")
                ? Optional.of("Bearer " + fields.headerValue("token", fields.text("token")))
                : Optional.empty();
    }

    private Optional<String> password() {
        return fields.has("username")
                ? Optional.of(Credentials.basic(fields.text("username"), fields.text("password"), UTF_8))
                : Optional.empty();
    }

    /** Renewing the token would spend the refresh token and rewrite the kubeconfig, so that is left to kubectl. */
    private Optional<String> idToken() {
        if (!fields.has("auth-provider")) {
            return Optional.empty();
        }
        Fields provider = fields.mapping("auth-provider");
        if (!provider.text("name").equals("oidc")) {
            throw fields.refusal(
                    "auth-provider", "is not oidc, the only one that kubectl still has. Use an exec plugin");
        }
        Fields config = provider.mapping("config");
        String token = config.headerValue("id-token", config.text("id-token"));
        if (expiryOf(token) <= Instant.now().getEpochSecond()) {
            throw config.refusal(
                    "id-token", "is missing or has expired. Renew it with 'kubectl version', or use an exec plugin");
        }
        return Optional.of("Bearer " + token);
    }

    /** In seconds since 1970, or 0 if this is no JSON Web Token. */
    private static long expiryOf(String token) {
        String[] parts = token.split("\\.", -1);
        try {
            byte[] claims = Base64.getUrlDecoder().decode(parts.length == 3 ? parts[1] : "");
            return new ObjectMapper().readTree(claims).path("exp").asLong();
        } catch (IOException | IllegalArgumentException malformed) {
            return 0;
        }
    }
}
