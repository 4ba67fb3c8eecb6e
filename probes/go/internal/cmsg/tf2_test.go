//go:build tf2

package cmsg

import "testing"

func TestEveryFieldOfATransformSurvives(t *testing.T) { checkRoundTrips(t, TFMessage) }
