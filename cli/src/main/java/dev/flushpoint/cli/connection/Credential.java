package dev.flushpoint.cli.connection;

import java.time.Instant;
import java.util.Optional;

/**
 * What proves the user's identity until a certain time.
 *
 * @param authorization the value of the Authorization header
 */
record Credential(Optional<String> authorization, Optional<ClientCertificate> certificate, Instant expiry) {
    static final Credential NONE = new Credential(Optional.empty(), Optional.empty(), Instant.MAX);

    boolean provesTheSameAs(Credential other) {
        return authorization.equals(other.authorization) && certificate.equals(other.certificate);
    }
}
