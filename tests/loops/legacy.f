C     Fixed form, implicit types, labels, and an array of assumed size.
      SUBROUTINE LEGACY(N, M, A, TOTAL)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      PARAMETER (TWO = 2.D0)
      DIMENSION A(0:N+1, *)
      COMMON /SHIFTS/ SHIFT, W(2)
      SHIFT = 0.5
      W(1) = 1
      W(2) = 3
      IF (N .GT. 0) GO TO 5
      RETURN
C$DAVIT LOOP
C$DAVIT& REDUCTION(+: TOTAL)
    5 DO 20 J = 1, M                                                    00000140
      DO 10 I = 1,
     1   N
      IF (MOD(I + J, 3) .EQ. 0) GO TO 10
      T = DMAX1(A(I, J), TWO) + DBLE(FLOAT(I)) + SHIFTD(1 0.D0)
      IF (T .LT. 2 0) GOTO 7
      T = T - 8
    7 A(I, J) = T
      TOTAL = TOTAL + T
   10 CONTINUE
   20 CONTINUE
      END

      FUNCTION SHIFTD(X)
*$DAVIT ROUTINE
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      COMMON /SHIFTS/ SHIFT, W(2)
      Y = X + SHIFT
      SHIFTD = Y + W(2)
      END
