package bead

// aliases maps the keys that DDx, and scripts that edit bd's file, use to bd's own.
var aliases = map[Key]Key{
	"acceptance": KeyAcceptance, "acceptanceCriteria": KeyAcceptance, "body": KeyDescription, "type": KeyType, "issueType": KeyType,
	"createdAt": KeyCreatedAt, "updatedAt": KeyUpdatedAt, "closedAt": KeyClosedAt, "closeReason": KeyCloseReason,
	"parent": KeyDependencies, "blockedBy": KeyDependencies,
}
